package store

import (
	"context"
	"database/sql"
	"encoding/json"

	"github.com/riverqueue/river/riverdriver"
)

// wakingDriver is River's SQLite driver with a listener that is told of new jobs, where the stock one looks for them
// every 50 ms. One process has the database, so there is nobody else to hear from. Any other job waits for its queue's poll.
type wakingDriver struct {
	riverdriver.Driver[*sql.Tx]
	queues chan string
}

func (d wakingDriver) GetListener(params *riverdriver.GetListenenerParams) riverdriver.Listener {
	return wakingListener{d.Driver.GetListener(params), d.queues}
}

type wakingListener struct {
	riverdriver.Listener
	queues chan string
}

func (l wakingListener) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	select {
	case queue := <-l.queues:
		payload, err := json.Marshal(map[string]string{"queue": queue})
		return &riverdriver.Notification{Topic: "river_insert", Payload: string(payload)}, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Wake has a queue's workers look for a job that has just been committed. PostgreSQL does that by itself.
func (s *Store) Wake(queue string) {
	if driver, ok := s.driver.(wakingDriver); ok {
		select {
		case driver.queues <- queue:
		default:
		}
	}
}

package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"sync"

	"github.com/riverqueue/river/riverdriver"
)

// wakingDriver is River's SQLite driver with a listener that is told of new jobs, where the stock one looks for them
// every 50 ms. One process has the database, so there is nobody else to hear from.
type wakingDriver struct {
	riverdriver.Driver[*sql.Tx]
	*wakes
}

// wakes are the queues that have a job which River has not been told of. A burst for one cannot crowd out another.
type wakes struct {
	mutex  sync.Mutex
	queues []string
	added  chan struct{}
}

func (w *wakes) add(queue string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if !slices.Contains(w.queues, queue) {
		w.queues = append(w.queues, queue)
	}
	select {
	case w.added <- struct{}{}:
	default:
	}
}

func (w *wakes) take() (queue string, found bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if len(w.queues) == 0 {
		return "", false
	}
	queue, w.queues = w.queues[0], w.queues[1:]
	return queue, true
}

func newWakingDriver(stock riverdriver.Driver[*sql.Tx]) wakingDriver {
	return wakingDriver{stock, &wakes{added: make(chan struct{}, 1)}}
}

func (d wakingDriver) GetListener(params *riverdriver.GetListenenerParams) riverdriver.Listener {
	return wakingListener{d.Driver.GetListener(params), d.wakes}
}

type wakingListener struct {
	riverdriver.Listener
	*wakes
}

func (l wakingListener) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	for {
		if queue, found := l.take(); found {
			payload, err := json.Marshal(map[string]string{"queue": queue})
			return &riverdriver.Notification{Topic: "river_insert", Payload: string(payload)}, err
		}
		select {
		case <-l.added:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Wake has a queue's workers look for a job that has just been committed. PostgreSQL does that by itself.
func (s *Store) Wake(queue string) {
	if driver, ok := s.driver.(wakingDriver); ok {
		driver.add(queue)
	}
}

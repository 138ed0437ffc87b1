package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/riverqueue/river"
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

// AddJob stores a job with this transaction, and has a worker look for it at the commit.
func (tx *Tx) AddJob(ctx context.Context, queue *river.Client[*sql.Tx], job river.JobArgs, options *river.InsertOpts) (id int64, err error) {
	inserted, err := queue.InsertTx(ctx, tx.raw, job, options)
	if err != nil {
		return 0, err
	}
	tx.AfterCommit(func() { tx.wake(inserted.Job.Queue) })
	return inserted.Job.ID, nil
}

// QueuePoll is how often a queue polls if its new jobs may wait so long. On PostgreSQL, an insert within the cooldown of the last
// sends no notification and waits for the poll. On SQLite every insert wakes its queue, and a poll holds the one writing connection for milliseconds.
func (s *Store) QueuePoll(mayWait time.Duration) time.Duration {
	if s.postgres {
		return mayWait
	}
	return max(mayWait, time.Second)
}

// Wake has a queue's workers look for a job now. On PostgreSQL it does nothing: notifications and the short poll serve.
func (s *Store) Wake(queue string) {
	if driver, ok := s.driver.(wakingDriver); ok {
		driver.add(queue)
	}
}

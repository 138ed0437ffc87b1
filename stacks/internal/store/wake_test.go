package store

import (
	"context"
	"testing"
	"time"

	"github.com/riverqueue/river"
)

type probeJob struct{}

func (probeJob) Kind() string { return "probe" }

// Wake speaks River's own message, which an upgrade could change.
func TestANewJobStartsWithoutAPoll(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		worked, workers := make(chan bool), river.NewWorkers()
		river.AddWorker(workers, river.WorkFunc(func(context.Context, *river.Job[probeJob]) error {
			worked <- true
			return nil
		}))
		queue, err := river.NewClient(s.QueueDriver(), &river.Config{
			Workers: workers, Queues: map[string]river.QueueConfig{"slow": {MaxWorkers: 5}},
			FetchPollInterval: time.Hour, FetchCooldown: time.Millisecond,
		})
		must(t, err)
		must(t, queue.Start(ctx))
		defer func() { must(t, queue.Stop(ctx)) }()
		// The first could be found by the fetch at the start.
		for range 3 {
			time.Sleep(2 * time.Millisecond) // within the cooldown, River itself sends nothing
			must(t, s.Write(ctx, func(tx *Tx) error {
				_, err := tx.AddJob(ctx, queue, probeJob{}, &river.InsertOpts{Queue: "slow"})
				return err
			}))
			select {
			case <-worked:
			case <-time.After(time.Minute):
				t.Fatal("the job waits for the poll")
			}
		}
	})
}

func TestABurstOfWakesCrowdsOutNoQueue(t *testing.T) {
	waiting := newWakingDriver(nil).wakes
	for range 1000 {
		waiting.add("checks")
	}
	waiting.add("default")
	for _, want := range []string{"checks", "default", ""} {
		if got, found := waiting.take(); got != want || found != (want != "") {
			t.Errorf("got %q, %v; want %q", got, found, want)
		}
	}
}

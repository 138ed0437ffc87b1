package stacks

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"stackyard/stacks/internal/model"
	"stackyard/stacks/internal/notify"
	"stackyard/stacks/internal/store"
)

// Notifications have a table of their own rather than River jobs: it is their delivery log anyway,
// and a node that dies while it sends one delays it by seconds, not until River's rescue.

// link is the address of a page or a hook.
func (c *core) link(path string) string {
	if c.settings.PublicURL != "" {
		return c.settings.PublicURL + path
	}
	host, port, _ := net.SplitHostPort(c.settings.Listen)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, port) + path
}

func newNotification(to *model.Destination, notice model.Notice) model.Notification {
	return model.Notification{ID: model.NewID(), DestinationID: to.ID, Notice: notice, Status: model.NotificationPending, Attempts: []model.Attempt{}, NextAt: notice.At}
}

// notify queues a notice about the stack, or about one of its runs, for each destination that wants it.
func (ch *change) notify(topic model.Topic, run *model.Run, title, text string) error {
	stack := ch.stack
	notice := model.Notice{
		Topic: topic, At: ch.now, Title: title, Text: shorten(text, notify.MaxText), URL: ch.link("/stacks/" + stack.Name),
		Stack: stack.Name, Target: stack.Target, Owner: stack.Owner, Labels: stack.Labels, Sandbox: simulated(stack),
	}
	if notice.Sandbox {
		notice.Title += " (sandbox)"
	}
	if run != nil {
		notice.RunID, notice.URL = run.ID, ch.link("/runs/"+run.ID)
	}
	destinations, err := ch.tx.Destinations(ch.ctx)
	for _, destination := range destinations {
		if destination.Wants(notice) {
			err = errors.Join(err, ch.tx.AddNotification(ch.ctx, newNotification(destination, notice)))
		}
	}
	return err
}

// sendForever keeps one sender for each destination that has something due, so that a slow one holds up no other.
func (c *core) sendForever() {
	var busy sync.Map
	c.repeat("sending notifications", pollInterval, func(ctx context.Context) error {
		due, err := c.store.DestinationsWithDue(ctx, time.Now())
		for _, id := range due {
			if _, taken := busy.LoadOrStore(id, true); taken {
				continue
			}
			c.tasks.Go(func() {
				defer busy.Delete(id)
				if err := c.sendDue(ctx, id); err != nil && !errors.Is(err, store.ErrNotFound) && ctx.Err() == nil {
					c.log.Error("sending a notification", "error", err)
				}
			})
		}
		return err
	})
}

// sendDue goes on until nothing is due, which it reports as ErrNotFound.
func (c *core) sendDue(ctx context.Context, destinationID string) error {
	for {
		var notification model.Notification
		if err := c.store.Write(ctx, func(tx *store.Tx) (err error) {
			notification, err = tx.ClaimNotification(ctx, destinationID, time.Now(), time.Now().Add(2*notify.Timeout))
			return err
		}); err != nil {
			return err
		}
		destinations, err := c.store.Destinations(ctx)
		i := slices.IndexFunc(destinations, func(d *model.Destination) bool { return d.ID == destinationID })
		if i < 0 {
			return err
		}
		var attempt model.Attempt
		if err = notify.Send(ctx, destinations[i], notification); err != nil {
			attempt.Error = err.Error()
		}
		attempt.At = time.Now().UTC()
		notification.Record(attempt, errors.Is(err, notify.ErrGone))
		c.meters.sent(destinations[i].Kind, notification.Status)
		// Even as the service closes, or the receiver would get it twice.
		saving := context.WithoutCancel(ctx)
		if err := c.store.Write(saving, func(tx *store.Tx) error { return tx.SaveNotification(saving, notification) }); err != nil {
			return err
		}
	}
}

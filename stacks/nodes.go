package stacks

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"stackyard/stacks/internal/backend"
	"stackyard/stacks/internal/store"
)

const (
	// backendIDMark tells a file backend from another directory under the same name.
	backendIDMark = "id"
	sharedAdvice  = "give every node the same --backend-url: gs://…, postgres://…, or a file:// directory that all of them mount"
)

func stampMark(nodeID string) string { return "node-" + nodeID }

// join adds this node to those of a PostgreSQL database, if it sees the same state as they do.
// Two nodes with separate states would each create, and then orphan, the same cloud resources.
func (c *core) join(ctx context.Context) error {
	if c.settings.DatabaseURL == "" {
		return nil
	}
	self := store.Node{ID: c.node, Host: c.host, Backend: c.backendName(), Programs: map[string]store.NodeProgram{}}
	for name := range c.programs {
		self.Programs[name] = c.ownProgram(name)
	}
	err := c.store.Write(ctx, func(tx *store.Tx) error {
		if err := tx.LockNodes(ctx); err != nil {
			return err
		}
		// A rotation may have ended while this node waited for the lock.
		if err := c.explainKey(tx.Ping(ctx)); err != nil {
			return err
		}
		if err := errors.Join(c.checkSharedState(ctx, tx.Queries), c.forgetGoneNodes(ctx, tx)); err != nil {
			return err
		}
		if err := c.checkBackendHasState(ctx, tx.Queries); err != nil {
			return err
		}
		if err := c.identifyBackend(ctx, tx); err != nil {
			return err
		}
		return c.announceNode(ctx, tx, &self)
	})
	if err == nil {
		c.tasks.Go(func() { c.stayUntilClosed(self) })
	}
	return err
}

// backendDir is the directory of a file backend, or "".
func (c *core) backendDir() string {
	if u, err := url.Parse(c.backendURL()); err == nil && u.Scheme == "file" {
		return u.Path
	}
	return ""
}

func liveNodes(ctx context.Context, db store.Queries) ([]store.Node, error) {
	nodes, err := db.Nodes(ctx)
	return slices.DeleteFunc(nodes, func(node store.Node) bool { return time.Now().After(node.Until) }), err
}

func (c *core) checkSharedState(ctx context.Context, db store.Queries) error {
	nodes, err := liveNodes(ctx, db)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		if node.ID == c.node {
			continue
		}
		if node.Backend != c.backendName() {
			return fmt.Errorf("the node on %s keeps state in the backend %s, and this one would use %s; %s", node.Host, node.Backend, c.backendName(), sharedAdvice)
		}
		if node.Stamp == 0 {
			continue
		}
		// A copy of the directory has the mark, but falls behind.
		mark, err := c.backend.Mark(ctx, stampMark(node.ID))
		if err != nil {
			return err
		}
		if stamp, _ := strconv.ParseInt(mark, 10, 64); stamp < node.Stamp {
			return fmt.Errorf("the node on %s keeps state in a file backend that this one cannot see at %s; %s", node.Host, c.backendDir(), sharedAdvice)
		}
	}
	known, err := db.BackendID(ctx, c.backendName())
	if known == "" {
		return err
	}
	found, err := c.backend.Mark(ctx, backendIDMark)
	if err == nil && found != known {
		err = fmt.Errorf("this database's state is in a file backend that this node cannot see at %s; %s. If that directory is lost and this one is to replace it, write %s into %s",
			c.backendDir(), sharedAdvice, known, filepath.Join(c.backendDir(), backend.MarksDir, backendIDMark))
	}
	return err
}

func (c *core) forgetGoneNodes(ctx context.Context, tx *store.Tx) error {
	nodes, err := tx.Nodes(ctx)
	for _, node := range nodes {
		// One that is only slow keeps its note, since it may be writing its mark.
		if err == nil && time.Since(node.Until) > time.Hour {
			err = c.forgetNode(ctx, tx, node)
		}
	}
	return err
}

func (c *core) forgetNode(ctx context.Context, tx *store.Tx, node store.Node) error {
	if node.Stamp != 0 && c.backendDir() != "" {
		tx.AfterCommit(func() { _ = c.backend.RemoveMark(ctx, stampMark(node.ID)) }) // a spare mark does no harm
	}
	return tx.DeleteNode(ctx, node.ID)
}

// checkBackendHasState is for a database that is not tied to its file backend yet, though its stacks have state there.
func (c *core) checkBackendHasState(ctx context.Context, db store.Queries) error {
	if known, err := db.BackendID(ctx, c.backendName()); known != "" || err != nil || c.backendDir() == "" {
		return err
	}
	stacks, err := db.Outlines(ctx)
	for _, stack := range stacks {
		if stack.Salt == "" || stack.Placement.Backend != c.backendName() {
			continue
		}
		if _, readErr := c.backend.Checkpoint(ctx, refOf(&stack.Stack)); readErr == nil {
			return nil
		}
		err = fmt.Errorf("the state of stacks such as %s is not in %s, so it must be with another node; %s", stack.Name, c.backendDir(), sharedAdvice)
	}
	return err
}

// identifyBackend ties a file backend to the database, the first time that the two meet.
func (c *core) identifyBackend(ctx context.Context, tx *store.Tx) error {
	if known, err := tx.BackendID(ctx, c.backendName()); known != "" || err != nil || c.backendDir() == "" {
		return err
	}
	id, err := c.backend.Mark(ctx, backendIDMark)
	if id == "" && err == nil {
		id = strings.ToLower(rand.Text())
		err = c.backend.SetMark(ctx, backendIDMark, id)
	}
	if err != nil {
		return fmt.Errorf("the state backend must be writable: %w", err)
	}
	return tx.SetBackendID(ctx, c.backendName(), id)
}

func (c *core) announceNode(ctx context.Context, tx *store.Tx, self *store.Node) error {
	now := time.Now()
	// A backend that cannot be written fails runs with its own reason. The node stays, under its last stamp.
	if stamp := max(now.UnixMicro(), self.Stamp+1); c.backendDir() != "" && c.backend.SetMark(ctx, stampMark(self.ID), strconv.FormatInt(stamp, 10)) == nil {
		self.Stamp = stamp
	}
	self.Until = now.Add(c.settings.Lease)
	return tx.SaveNode(ctx, *self)
}

func (c *core) stayUntilClosed(self store.Node) {
	ticker := time.NewTicker(c.settings.Lease / 3)
	defer ticker.Stop()
	for c.background.Err() == nil {
		select {
		case <-ticker.C:
			err := c.store.Write(c.background, func(tx *store.Tx) error { return c.announceNode(c.background, tx, &self) })
			if err != nil && c.background.Err() == nil {
				c.log.Warn("cannot tell the other nodes that this one is up", "error", err)
			}
		case <-c.background.Done():
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	// Under the lock, or a node that is starting could see the note and miss the mark. If this fails, the note runs out.
	_ = c.store.Write(ctx, func(tx *store.Tx) error { return errors.Join(tx.LockNodes(ctx), c.forgetNode(ctx, tx, self)) })
}

// checkNoNodes is for commands that need the database to themselves.
func checkNoNodes(ctx context.Context, db store.Queries) error {
	nodes, err := liveNodes(ctx, db)
	if len(nodes) > 0 {
		return fmt.Errorf("the node on %s is using the database; stop every node first. One that crashed counts until its lease has run out", nodes[0].Host)
	}
	return err
}

// Package stacks is the service behind every door. Each method takes the actor, so that no door can skip a check.
package stacks

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"

	"stackyard/config"
	"stackyard/programs"
	"stackyard/stacks/internal/backend"
	"stackyard/stacks/internal/engine"
	"stackyard/stacks/internal/identity"
	"stackyard/stacks/internal/policy"
	"stackyard/stacks/internal/seal"
	"stackyard/stacks/internal/store"
)

// Service is an open installation, with one small service for each subject.
type Service struct {
	Access  Access
	Catalog Catalog
	Stacks  Stacks
	Runs    Runs
	Sandbox Sandbox

	Schedules     Schedules
	Notifications Notifications
	Hooks         Hooks

	core *core
}

// core is what the subjects share.
type core struct {
	settings config.Settings
	programs map[string]*programs.Program
	log      *slog.Logger
	data     *dataDir
	key      *seal.Key
	store    *store.Store
	backend  *backend.Backend
	engine   *engine.Engine
	queue    *river.Client[*sql.Tx]
	rules    map[string]policy.Rules
	issuers  *identity.Issuers
	throttle identity.Throttle
	// node tells this process's runs, and those of the one before it on its data directory, from other nodes'.
	node, host string
	news       notifier
	active     activeRuns
	intake     hookIntake
	meters     meters
	rates      rates

	draining atomic.Bool
	// background ends at Close. Work on runs uses it, never a request's context.
	background context.Context
	cancel     context.CancelFunc
	tasks      sync.WaitGroup
}

// ServeRunner performs one Pulumi operation and exits, if this process was started for that. Otherwise it
// returns at once. The service starts its own binary again as a runner, so call this first in main or TestMain.
func ServeRunner(catalog ...*programs.Program) { engine.ServeRunner(catalog) }

// Open checks the data directory, database, key, backend and CLI, and starts to work on runs.
func Open(ctx context.Context, settings config.Settings, log *slog.Logger, catalog ...*programs.Program) (*Service, error) {
	c := &core{settings: settings, log: log, programs: map[string]*programs.Program{}, rules: map[string]policy.Rules{}, issuers: identity.New(settings)}
	c.background, c.cancel = context.WithCancel(context.WithoutCancel(ctx))
	s := &Service{Access{c}, Catalog{c}, Stacks{c}, Runs{c}, Sandbox{c}, Schedules{c}, Notifications{c}, Hooks{c}, c}
	if err := c.open(ctx, catalog); err != nil {
		c.close()
		return nil, err
	}
	return s, nil
}

func (c *core) open(ctx context.Context, catalog []*programs.Program) (err error) {
	if err := c.register(catalog); err != nil {
		return err
	}
	if c.host, err = os.Hostname(); err != nil {
		return err
	}
	if c.data, err = openDataDir(c.settings.DataDir); err != nil {
		return err
	}
	if err := c.checkNotMoved(); err != nil {
		return err
	}
	if err := c.openStore(ctx); err != nil {
		return err
	}
	if err := c.openBackend(ctx); err != nil {
		return err
	}
	const graceInLeases = 4
	c.engine, err = engine.New(ctx, engine.Options{
		CLI: c.settings.Pulumi, WorkDir: c.data.path("work"), PluginDir: c.settings.PluginDir,
		BackendURL: c.backendURL(), Grace: graceInLeases * c.settings.Lease,
	})
	if err != nil {
		return err
	}
	if err := c.data.identify(); err != nil {
		return err
	}
	if c.node = c.data.node; c.settings.DatabaseURL != "" {
		c.node = hashToken(c.data.node + c.host + c.data.root) // a copy of the directory is another node
	}
	if err := c.join(ctx); err != nil {
		return err
	}
	if err := c.installAdminToken(ctx); err != nil {
		return err
	}
	c.keepReserve()
	c.warn()
	if err := c.startQueue(); err != nil {
		return err
	}
	c.tasks.Go(c.sweepForever)
	c.startClock()
	return nil
}

func (c *core) register(catalog []*programs.Program) error {
	for _, program := range catalog {
		name := program.Info().Name
		if c.programs[name] != nil {
			return fmt.Errorf("two programs are named %s; rename one", name)
		}
		c.programs[name] = program
	}
	for _, target := range c.settings.Targets {
		var err error
		if c.rules[target.Name], err = policy.Compile(target.Policies); err != nil {
			return fmt.Errorf("target %s: %w", target.Name, err)
		}
		for _, name := range target.Programs {
			if _, err := c.program(name); err != nil {
				return fmt.Errorf("target %s: %w", target.Name, err)
			}
		}
	}
	return c.checkDefaultSchedules()
}

func (c *core) openStore(ctx context.Context) error {
	secret, keep, err := c.data.secret(secretKeyFile, c.settings.SecretKey)
	if err != nil {
		return err
	}
	if c.key, err = seal.NewKey(secret); err != nil {
		return err
	}
	options := c.storeOptions()
	options.BeforeFirstUse, options.BeforeWrite = keep, c.data.spendReserveIfFull
	options.IdleLimit = max(c.settings.Lease, 10*time.Second)
	c.data.spendReserveIfFull()
	c.store, err = store.Open(ctx, options)
	return c.explainKey(err)
}

func (c *core) storeOptions() store.Options {
	return store.Options{URL: c.settings.DatabaseURL, File: c.data.path(databaseFile), Key: c.key}
}

// explainKey adds the remedy to store.ErrWrongKey.
func (c *core) explainKey(err error) error {
	switch {
	case !errors.Is(err, store.ErrWrongKey):
		return err
	case c.data.has(nextKeyFile):
		return fmt.Errorf("%w; a rotation was cut short, so run `stackyard rotate-key` again to finish it", err)
	}
	return fmt.Errorf("%w; set STACKYARD_SECRET_KEY to that key, or unset it and put the original %s back. Nothing was changed",
		err, c.data.path(secretKeyFile))
}

func (c *core) backendURL() string { return cmp.Or(c.settings.BackendURL, c.localBackendURL()) }

// localBackendURL is escaped, since the CLI takes a URL that it cannot parse for Pulumi Cloud's.
func (c *core) localBackendURL() string {
	return (&url.URL{Scheme: "file", Path: c.data.path(stateDir)}).String()
}

// localBackend names the backend in the data directory.
const localBackend = "local"

// backendName is what stacks record of their backend. It survives a move of the data directory and a new password.
func (c *core) backendName() string {
	if c.backendURL() == c.localBackendURL() {
		return localBackend
	}
	u, err := url.Parse(c.backendURL())
	if err != nil || u.Scheme == "file" {
		return c.backendURL()
	}
	name := url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}
	if u.Scheme == "postgres" {
		name.Host = "" // servers move; the database's name is part of every key
		name.Fragment = u.Query().Get("table")
	}
	return name.String()
}

func (c *core) warn() {
	if slices.ContainsFunc(c.settings.Targets, func(t config.Target) bool { return t.Mode == config.ModeGCP }) && c.backendName() == localBackend {
		c.log.Warn("the state of real cloud resources is kept only in the data directory; back it up, or set --backend-url", "data_dir", c.settings.DataDir)
	}
	database, databaseErr := url.Parse(c.settings.DatabaseURL)
	state, stateErr := url.Parse(c.settings.BackendURL)
	if databaseErr == nil && stateErr == nil && state.Scheme == "postgres" && database.Host == state.Host && database.User.Username() == state.User.Username() {
		c.log.Warn("the state backend uses the service's own database role, so every run can read the whole database; give it a role of its own")
	}
}

// Ready says whether the service can take work.
func (s *Service) Ready(ctx context.Context) error {
	if s.core.draining.Load() {
		return errors.New("the service is shutting down")
	}
	if err := s.core.store.Ping(ctx); errors.Is(err, store.ErrWrongKey) {
		return errors.New("the secret key has been rotated; restart this node with the new one")
	} else if err != nil {
		s.core.log.Error("the database does not answer", "error", err)
		return errors.New("the database does not answer")
	}
	return nil
}

// Drain starts no more runs and returns when the running ones have ended. When ctx ends it cancels them
// gracefully, and still waits for their steps in flight. Requests are served meanwhile.
func (s *Service) Drain(ctx context.Context) {
	c := s.core
	c.draining.Store(true)
	defer context.AfterFunc(ctx, c.active.shutDown)()
	if c.settings.Workers > 0 {
		if err := c.queue.Stop(c.background); err != nil {
			c.log.Error("stopping the queue", "error", err)
		}
	}
}

// Close cancels what still runs, waits for it, and releases everything.
func (s *Service) Close() {
	over, cancel := context.WithCancel(context.Background())
	cancel()
	s.Drain(over)
	s.core.close()
}

func (c *core) close() {
	c.cancel()
	c.tasks.Wait()
	if c.engine != nil {
		c.engine.Close()
	}
	if c.backend != nil {
		c.backend.Close()
	}
	if c.store != nil {
		c.store.Close()
	}
	if c.data != nil {
		c.data.close()
	}
}

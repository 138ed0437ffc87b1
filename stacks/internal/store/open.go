// Package store keeps everything durable, on SQLite or PostgreSQL, with one set of SQL for both.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"runtime"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	_ "modernc.org/sqlite" // the database/sql driver

	"stackyard/stacks/internal/seal"
)

//go:embed migrations/*.sql
var migrations embed.FS

// ErrWrongKey means that the database was encrypted with another secret key.
var ErrWrongKey = errors.New("the secret key is not the one that this database was encrypted with")

// Store is an open database. Its own queries only read; Write makes changes.
type Store struct {
	Queries
	writer, reader *sql.DB
	listener       *pgxpool.Pool
	driver         riverdriver.Driver[*sql.Tx]
}

// Options say which database to open.
type Options struct {
	// URL is PostgreSQL's. When it is empty, File is SQLite's.
	URL, File string
	Key       *seal.Key
	// BeforeFirstUse is called before an empty database is bound to Key. It may be nil.
	BeforeFirstUse func() error
}

// Open connects and migrates. With a wrong key, or a database from a later release, it changes nothing.
func Open(ctx context.Context, options Options) (*Store, error) {
	s := &Store{Queries: Queries{key: options.Key, postgres: options.URL != ""}}
	var err error
	if s.postgres {
		err = s.connectPostgres(ctx, options.URL)
	} else {
		err = s.connectSQLite(options.File)
	}
	if err == nil {
		s.db = s.reader
		err = s.prepare(ctx, options.BeforeFirstUse)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Store) connectSQLite(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return fmt.Errorf("cannot open the database: %w", err)
	}
	file.Close()
	name := (&url.URL{Scheme: "file", Path: path}).String() + "?_pragma=busy_timeout(10000)&_pragma=foreign_keys(1)"
	if s.writer, err = sql.Open("sqlite", name+"&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_txlock=immediate"); err != nil {
		return err
	}
	// One writing connection, shared with River, queues writers instead of failing them with SQLITE_BUSY.
	s.writer.SetMaxOpenConns(1)
	if s.reader, err = sql.Open("sqlite", name+"&_pragma=query_only(1)"); err != nil {
		return err
	}
	s.reader.SetMaxOpenConns(max(4, runtime.NumCPU()))
	s.reader.SetMaxIdleConns(max(4, runtime.NumCPU()))
	s.driver = riversqlite.New(s.writer)
	return nil
}

func (s *Store) connectPostgres(ctx context.Context, address string) error {
	const connections = 16
	config, err := pgxpool.ParseConfig(address)
	if err != nil {
		return fmt.Errorf("the database URL is not valid: %w", err)
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 10 * time.Second
	}
	s.writer = stdlib.OpenDB(*config.ConnConfig)
	s.writer.SetMaxOpenConns(connections)
	s.writer.SetMaxIdleConns(connections)
	s.reader = s.writer
	if err := s.writer.PingContext(ctx); err != nil {
		return fmt.Errorf("cannot reach the database; check the database URL and that the server is up: %w", err)
	}
	if s.listener, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		return err
	}
	s.driver = riverdatabasesql.NewWithPgxListener(s.writer, s.listener)
	return nil
}

func (s *Store) prepare(ctx context.Context, beforeFirstUse func() error) error {
	dialect := goose.DialectSQLite3
	if s.postgres {
		dialect = goose.DialectPostgres
		unlock, err := s.lockMigrations(ctx)
		if err != nil {
			return err
		}
		defer unlock()
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, s.writer, files, goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	version, known, err := provider.GetVersions(ctx)
	if err != nil {
		return fmt.Errorf("cannot read the database: %w", err)
	}
	if version > known {
		return fmt.Errorf("the database is at version %d and this release knows only up to %d; run the newer Stackyard that wrote it, or restore a backup", version, known)
	}
	var keyID string
	if version > 0 {
		if keyID, err = s.meta(ctx, "key_id"); err != nil {
			return err
		}
	}
	if keyID != "" && keyID != s.key.ID() {
		return ErrWrongKey
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrating the database: %w", err)
	}
	queue, err := rivermigrate.New(s.driver, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		_, err = queue.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	if err != nil {
		return fmt.Errorf("migrating the queue: %w", err)
	}
	if keyID != "" {
		return nil
	}
	if beforeFirstUse != nil {
		if err := beforeFirstUse(); err != nil {
			return err
		}
	}
	return s.Write(ctx, func(tx *Tx) error { return tx.setMeta(ctx, "key_id", s.key.ID()) })
}

// lockMigrations keeps nodes that start together from migrating at once.
func (s *Store) lockMigrations(ctx context.Context) (unlock func(), err error) {
	tx, err := s.writer.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = tx.Rollback() }
	if _, err := tx.ExecContext(ctx, `SELECT pg_advisory_xact_lock(hashtext('stackyard migrations'))`); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// QueueDriver is River's driver for this database.
func (s *Store) QueueDriver() riverdriver.Driver[*sql.Tx] { return s.driver }

// Ping says whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	_, err := s.meta(ctx, "key_id")
	return err
}

// Close releases the connections.
func (s *Store) Close() {
	if s.listener != nil {
		s.listener.Close()
	}
	for _, db := range []*sql.DB{s.reader, s.writer} {
		if db != nil {
			db.Close()
		}
	}
}

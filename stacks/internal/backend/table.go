package backend

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// table is Pulumi's postgres:// backend: one row for each object, its key prefixed with the database's name.
type table struct {
	pool         *pgxpool.Pool
	name, prefix string
}

var tableName = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]{0,46}$`)

func openTable(ctx context.Context, u *url.URL) (objects, error) {
	query := u.Query()
	t := &table{name: cmp.Or(query.Get("table"), "pulumi_state"), prefix: strings.Trim(u.Path, "/")}
	if !tableName.MatchString(t.name) {
		return nil, errors.New("its table parameter must be up to 47 letters, digits and underscores")
	}
	query.Del("table")
	u.RawQuery = query.Encode()
	var err error
	if t.pool, err = pgxpool.New(context.WithoutCancel(ctx), u.String()); err != nil {
		return nil, err
	}
	// Pulumi would make the table on first use, but without a lock, so that first runs race.
	_, err = t.pool.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtext('stackyard state table'));
		CREATE TABLE IF NOT EXISTS `+t.name+` (key TEXT PRIMARY KEY, data JSON NOT NULL, updated_at TIMESTAMPTZ NOT NULL DEFAULT now());
		CREATE INDEX IF NOT EXISTS `+t.name+`_key_prefix_idx ON `+t.name+` (key text_pattern_ops)`)
	if err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func (t *table) list(ctx context.Context, dir string) ([]string, error) {
	full := path.Join(t.prefix, dir)
	// '0' is the byte after '/', so the range is everything below the directory.
	rows, _ := t.pool.Query(ctx, `SELECT $1::text || substr(key, length($2) + 1) FROM `+t.name+
		` WHERE key ~>=~ ($2 || '/') AND key ~<~ ($2 || '0')`, dir, full) // CollectRows returns the error
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

func (t *table) read(ctx context.Context, key string) ([]byte, error) {
	var encoded string
	err := t.pool.QueryRow(ctx, `SELECT data->>'data' FROM `+t.name+` WHERE key = $1`, path.Join(t.prefix, key)).Scan(&encoded)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, fs.ErrNotExist
	} else if err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(encoded)
}

func (t *table) remove(ctx context.Context, key string) error {
	_, err := t.pool.Exec(ctx, `DELETE FROM `+t.name+` WHERE key = $1`, path.Join(t.prefix, key))
	return err
}

func (t *table) close() { t.pool.Close() }

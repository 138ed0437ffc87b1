package store

import (
	"context"
	"database/sql"
	"sync"
)

// maxPrepared bounds the statements kept, since filters make up queries as they go.
const maxPrepared = 128

// preparedReader keeps SQLite's statements compiled, as pgx does for PostgreSQL. Compiling is half of a lookup by key.
type preparedReader struct {
	db         *sql.DB
	mutex      sync.Mutex
	statements map[string]*sql.Stmt
}

// QueryContext does not interrupt a query that has begun: watching the context costs two goroutines, and these are short.
func (p *preparedReader) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	if statement := p.statement(ctx, query); statement != nil {
		return statement.QueryContext(ctx, args...)
	}
	return p.db.QueryContext(ctx, query, args...)
}

// statement returns nil if there is no room, or if the query is wrong.
func (p *preparedReader) statement(ctx context.Context, query string) *sql.Stmt {
	p.mutex.Lock()
	statement, full := p.statements[query], len(p.statements) >= maxPrepared
	p.mutex.Unlock()
	if statement != nil || full {
		return statement
	}
	// Outside the lock, since it may wait for a connection.
	statement, err := p.db.PrepareContext(ctx, query)
	if err != nil {
		return nil
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if earlier := p.statements[query]; earlier != nil {
		statement.Close()
		return earlier
	}
	p.statements[query] = statement
	return statement
}

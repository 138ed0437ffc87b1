package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
)

// schemaTable is one of our own tables, as opposed to River's, goose's or Pulumi's.
type schemaTable struct {
	name             string
	columns, parents []string
}

func (t schemaTable) columnList() string { return `"` + strings.Join(t.columns, `", "`) + `"` }

// schemaTables lists the tables, each after those that it refers to. It learns them by migrating
// a database in memory, so that a copy or a rotation cannot miss what a migration adds.
func schemaTables(ctx context.Context) ([]schemaTable, error) {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	defer db.Close()
	db.SetMaxOpenConns(1) // another connection would be another database
	provider, err := newMigrator(db, false)
	if err != nil {
		return nil, err
	}
	if _, err := provider.Up(ctx); err != nil {
		return nil, err
	}
	tables, err := all(ctx, Queries{db: db}, func(rows *sql.Rows) (t schemaTable, err error) {
		var columns, parents string
		err = rows.Scan(&t.name, &columns, &parents)
		t.columns, t.parents = strings.Fields(columns), strings.Fields(parents)
		return t, err
	}, `SELECT t.name, (SELECT group_concat(name, ' ') FROM pragma_table_info(t.name)),
			(SELECT coalesce(group_concat("table", ' '), '') FROM pragma_foreign_key_list(t.name))
		FROM sqlite_master t WHERE type = 'table' AND t.name NOT IN ('goose_db_version', 'sqlite_sequence') ORDER BY t.name`)
	if err != nil {
		return nil, err
	}
	return parentsFirst(tables)
}

func parentsFirst(waiting []schemaTable) (ordered []schemaTable, err error) {
	for len(waiting) > 0 {
		i := slices.IndexFunc(waiting, func(t schemaTable) bool {
			return !slices.ContainsFunc(waiting, func(other schemaTable) bool { return slices.Contains(t.parents, other.name) })
		})
		if i < 0 {
			return nil, fmt.Errorf("the foreign keys of table %s are part of a cycle", waiting[0].name)
		}
		ordered = append(ordered, waiting[i])
		waiting = slices.Delete(waiting, i, i+1)
	}
	return ordered, nil
}

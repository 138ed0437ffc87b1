// Package testenv gives tests the real servers that they need, or skips them visibly.
package testenv

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Need returns a variable that names a server or a tool. Without it the test is skipped,
// or fails if STACKYARD_TEST_NO_SKIP is set.
func Need(t testing.TB, variable string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		Lack(t, variable+" is not set")
	}
	return value
}

// Lack skips a test that lacks a server or a tool, or fails it if STACKYARD_TEST_NO_SKIP is set.
func Lack(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("STACKYARD_TEST_NO_SKIP") != "" {
		t.Fatal(what)
	}
	t.Skip(what)
}

// Postgres returns the URL of a new, empty database that is dropped after the test.
func Postgres(t testing.TB) string {
	t.Helper()
	server, err := url.Parse(Need(t, "STACKYARD_TEST_POSTGRES"))
	if err != nil {
		t.Fatal(err)
	}
	name := "stackyard" + strings.ToLower(rand.Text()[:12])
	Exec(t, server.String(), "CREATE DATABASE "+name)
	t.Cleanup(func() { Exec(t, server.String(), "DROP DATABASE "+name+" WITH (FORCE)") })
	database := *server
	database.Path = "/" + name
	return database.String()
}

// Exec runs one statement on a PostgreSQL database.
func Exec(t testing.TB, address, statement string) {
	t.Helper()
	connection, err := pgx.Connect(context.Background(), address)
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close(context.Background())
	if _, err := connection.Exec(context.Background(), statement); err != nil {
		t.Fatal(err)
	}
}

// OnBothDatabases runs a test on SQLite, for which the URL is empty, and on PostgreSQL.
func OnBothDatabases(t *testing.T, test func(t *testing.T, databaseURL string)) {
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		test(t, "")
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		test(t, Postgres(t))
	})
}

// Package storetest gives a test a PostgreSQL database of its own.
package storetest

import (
	"context"
	"crypto/rand"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"ralph/internal/need"
)

// Postgres returns the URL of an empty schema on the server that
// RALPH_TEST_POSTGRES names, and drops it when the test ends.
func Postgres(t testing.TB) string {
	t.Helper()
	server := need.Env(t, "RALPH_TEST_POSTGRES")
	address, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	run := func(statement string) {
		ctx := context.Background()
		conn, err := pgx.Connect(ctx, server)
		if err == nil {
			defer conn.Close(ctx)
			_, err = conn.Exec(ctx, statement)
		}
		if err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
	schema := "test_" + strings.ToLower(rand.Text()[:12])
	run("CREATE SCHEMA " + schema)
	t.Cleanup(func() { run("DROP SCHEMA " + schema + " CASCADE") })
	query := address.Query()
	query.Set("search_path", schema)
	address.RawQuery = query.Encode()
	return address.String()
}

package gql_test

import (
	"encoding/json"
	"strings"
	"testing"

	"ralph/internal/ghsim/gql"
)

func root() gql.Object {
	return gql.New("Query", gql.Fields{
		"me":      gql.New("Bot", gql.Fields{"login": "ralph", "id": 1}, "Actor"),
		"self":    func() any { return root() },
		"numbers": gql.List([]int{1, 2, 3}, func(n int) gql.Object { return gql.New("Number", gql.Fields{"n": n}) }),
		"echo":    gql.Resolver(func(args gql.Args) (any, error) { return args.Input("in").Strings("words"), nil }),
		"secret":  gql.Resolver(func(gql.Args) (any, error) { return nil, &gql.Error{Type: "FORBIDDEN", Message: "No"} }),
	})
}

func TestRun(t *testing.T) {
	for _, c := range []struct{ name, query, want string }{
		{"aliases", `{a: me {login} b: me {__typename}}`, `{"data":{"a":{"login":"ralph"},"b":{"__typename":"Bot"}}}`},
		{"fragments", `{me {... on User {name} ... on Actor {login} ...F}} fragment F on Bot {id ...F}`, `{"me":{"id":1,"login":"ralph"}}`},
		{"repeated fields merge", `{me {id} me {login}}`, `{"me":{"id":1,"login":"ralph"}}`},
		{"directives", `{me {id @skip(if: true) login @include(if: true)}}`, `{"me":{"login":"ralph"}}`},
		{"variables", `query($w: String = "b") {echo(in: {words: ["a", $w]})}`, `{"echo":["a","b"]}`},
		{"a missing variable", `query($w: String!) {me {id}}`, `{"errors":[{"message":"variable $w`},
		{"a refused field is null", `{secret me {id}}`, `{"data":{"me":{"id":1},"secret":null},"errors":[{"type":"FORBIDDEN","path":["secret"]`},
		{"an unknown field fails the query", `{me {id age}}`, `{"errors":[{"path":["me","age"]`},
		{"endless fragments", `{...F} fragment F on Query {self {...F}}`, `nested more than`},
		{"first", `query($n: Int!) {numbers(first: $n) {nodes {n} pageInfo {hasNextPage endCursor}}}`, `[{"n":1},{"n":2}],"pageInfo":{"endCursor":"Y3Vyc29yOjE=","hasNextPage":true}`},
		{"after", `{numbers(first: 2, after: "Y3Vyc29yOjE=") {edges {node {n}} pageInfo {hasNextPage}}}`, `[{"node":{"n":3}}],"pageInfo":{"hasNextPage":false}`},
		{"last and before", `{numbers(last: 1, before: "Y3Vyc29yOjE=") {nodes {n}}}`, `[{"n":1}]`},
		{"a count needs no bounds", `{numbers {totalCount}}`, `{"data":{"numbers":{"totalCount":3}}}`},
		{"nodes do", `{numbers {nodes {n}}}`, `MISSING_PAGINATION_BOUNDARIES`},
		{"too many", `{numbers(first: 101) {nodes {n}}}`, `EXCESSIVE_PAGINATION`},
		{"a bad cursor", `{numbers(first: 1, after: "x") {nodes {n}}}`, `INVALID_CURSOR_ARGUMENTS`},
	} {
		t.Run(c.name, func(t *testing.T) {
			op, err := gql.Parse(c.query, "")
			if err != nil {
				t.Fatal(err)
			}
			got, err := json.Marshal(op.Run(root(), map[string]any{"n": 2.0}))
			if err != nil || !strings.Contains(string(got), c.want) {
				t.Errorf("got %s, %v\nwant it to contain %s", got, err, c.want)
			}
		})
	}
}

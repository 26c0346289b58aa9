package contract

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"ralph/internal/need"
)

// witness stands in for the test that a handler reports to.
type witness struct {
	testing.TB
	said    strings.Builder
	cleanup func()
}

func (w *witness) Cleanup(f func())                  { w.cleanup = f }
func (w *witness) Errorf(format string, args ...any) { fmt.Fprintf(&w.said, format, args...) }
func (w *witness) Logf(format string, args ...any)   { fmt.Fprintf(&w.said, format, args...) }

// play sends one request through a handler, and returns what that reported.
func play(t *testing.T, line, request string, status int, reply string) string {
	t.Helper()
	w := &witness{TB: t, cleanup: func() {}}
	h := Handler(w, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if got, _ := io.ReadAll(r.Body); string(got) != request {
			t.Errorf("the server got %q, want %q", got, request)
		}
		w.WriteHeader(status)
		fmt.Fprint(w, reply)
	}))
	method, target, _ := strings.Cut(line, " ")
	got := httptest.NewRecorder()
	h.ServeHTTP(got, httptest.NewRequest(method, target, strings.NewReader(request)))
	if got.Code != status || got.Body.String() != reply {
		t.Errorf("the client got %d %q, want %d %q", got.Code, got.Body, status, reply)
	}
	w.cleanup()
	return w.said.String()
}

func expect(t *testing.T, said, want string) {
	t.Helper()
	if !strings.Contains(said, want) || (want == "" && said != "") {
		t.Errorf("reported %q, want %q", said, want)
	}
}

func TestREST(t *testing.T) {
	need.NodeModule(t, "@octokit/openapi")
	const (
		repo  = "/api/v3/repos/o/r"
		label = `{"id":1,"node_id":"L","url":"https://x/l","name":"a","description":null,"color":"ffffff","default":false,"archived_at":null,"archived_by":null}`
		ref   = `{"ref":"refs/heads/a/b","node_id":"R","url":"https://x/r","object":{"type":"commit","sha":"7638417db6d59f3c431d3e1f261cc637155684cd","url":"https://x/c"}}`
	)
	for _, c := range []struct {
		name, line, request string
		status              int
		reply, want         string
	}{
		{"good", "POST " + repo + "/labels", `{"name":"a"}`, 201, label, ""},
		{"slash in a ref", "GET " + repo + "/git/ref/heads/a/b", "", 200, ref, ""},
		{"by id", "GET /api/v3/repositories/7/labels?page=2", "", 200, "[" + label + "]", ""},
		{"bare labels", "POST " + repo + "/issues/1/labels", `["a"]`, 200, "[" + label + "]", ""},
		{"rate limit", "GET " + repo + "/labels", "", 429, `{}`, ""},
		{"git is not the API", "GET /o/r.git/info/refs", "", 200, "0000", ""},
		{"unknown route", "GET " + repo + "/stickers", "", 404, `{}`, "no route"},
		{"unknown method", "PUT " + repo + "/labels", "", 404, `{}`, "no route"},
		{"unknown parameter", "GET " + repo + "/labels?size=1", "", 200, `[]`, `no parameter "size"`},
		{"bad parameter", "GET " + repo + "/issues?state=shut", "", 200, `[]`, `parameter "state"`},
		{"bad number", "GET " + repo + "/issues?page=two", "", 200, `[]`, `parameter "page"`},
		{"missing field", "POST " + repo + "/labels", `{"color":"ffffff"}`, 201, label, `"name" is missing`},
		{"unknown field", "POST " + repo + "/labels", `{"name":"a","colour":"ffffff"}`, 201, label, `no field "colour"`},
		{"missing body", "POST " + repo + "/labels", "", 201, label, "not JSON"},
		{"bad request that failed", "POST " + repo + "/labels", `{"name":1}`, 500, "", "/name"},
		{"unknown status", "POST " + repo + "/labels", `{"name":"a"}`, 200, label, "status 200"},
		{"short reply", "GET " + repo + "/labels/a", "", 200, `{"name":"a"}`, `"color" is missing`},
		{"mistyped reply", "GET " + repo + "/labels/a", "", 200, strings.Replace(label, "1", `"1"`, 1), "/id"},
	} {
		t.Run(c.name, func(t *testing.T) { expect(t, play(t, c.line, c.request, c.status, c.reply), c.want) })
	}
}

func TestGraphQL(t *testing.T) {
	need.NodeModule(t, "@octokit/graphql-schema")
	for _, c := range []struct{ name, fields, reply, want string }{
		{"good", "state labels(first:$n){nodes{name}}", `{"state":"OPEN","labels":{"nodes":[{"name":"a"}]}}`, ""},
		{"count alone", "comments{totalCount}", `{"comments":{"totalCount":2}}`, ""},
		{"fragment", "author{login ...on Bot{databaseId}}", `{"author":{"login":"a"}}`, ""},
		{"unknown field", "colour", `{}`, `"colour"`},
		{"unbounded list", "labels{nodes{name}}", `{}`, "first and last"},
		{"long page", "labels(last:101){nodes{name}}", `{}`, "first and last"},
		{"too many nodes", "labels(first:100){nodes{issues(first:100){nodes{labels(first:100){nodes{name}}}}}}", `{}`, "1010100 nodes"},
		{"bad enum", "state", `{"state":"open"}`, "not a IssueState!"},
		{"bad null", "title", `{"title":null}`, "not a String!"},
		{"bad time", "createdAt", `{"createdAt":"today"}`, "not a DateTime!"},
		{"number for a BigInt", "fullDatabaseId", `{"fullDatabaseId":1}`, "not a BigInt"},
		{"missing field", "title body", `{"title":"a"}`, "body is missing"},
		{"extra field", "title", `{"title":"a","body":"b"}`, "body was not asked for"},
		{"field of another type", "author{__typename ...on Bot{databaseId}}", `{"author":{"__typename":"User","databaseId":1}}`, "not asked for"},
	} {
		t.Run(c.name, func(t *testing.T) {
			query := `query($n:Int!){repository(owner:"o",name:"r"){issue(number:$n){` + c.fields + `}}}`
			request := fmt.Sprintf(`{"query":%q,"variables":{"n":1}}`, query)
			expect(t, play(t, "POST /api/graphql", request, 200, `{"data":{"repository":{"issue":`+c.reply+`}}}`), c.want)
		})
	}
	t.Run("bad input", func(t *testing.T) {
		const request = `{"query":"mutation($i:ResolveReviewThreadInput!){resolveReviewThread(input:$i){clientMutationId}}","variables":{"i":{"thread":"T"}}}`
		expect(t, play(t, "POST /api/graphql", request, 502, ""), "unknown field")
	})
}

func TestSaysSoWhenOff(t *testing.T) {
	t.Setenv(modulesVariable, "")
	expect(t, play(t, "GET /api/v3/stickers", "", 200, ""), "NOT checked")
}

package contract

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

// restAPI finds operations itself. kin-openapi's routers cannot match a
// parameter with a slash in it, and its filter lets unknown names through.
type restAPI struct {
	// routes are by method, the most literal first.
	routes map[string][]route
}

type route struct {
	*openapi3.Operation
	pattern *regexp.Regexp
	literal int
}

var placeholder = regexp.MustCompile(`\\\{([^}]+)\\\}`)

func loadREST(file string) (*restAPI, error) {
	// The document is not validated: some of its own examples would fail.
	doc, err := openapi3.NewLoader().LoadFromFile(file)
	if err != nil {
		return nil, err
	}
	amendDescription(doc)
	api := &restAPI{routes: map[string][]route{}}
	for path, item := range doc.Paths.Map() {
		quoted := regexp.QuoteMeta(path)
		pattern := regexp.MustCompile("^" + placeholder.ReplaceAllStringFunc(quoted, func(p string) string {
			if slices.Contains(slashed, strings.Trim(p, `\{}`)) {
				return ".+"
			}
			return "[^/]+"
		}) + "$")
		for method, op := range item.Operations() {
			api.routes[method] = append(api.routes[method], route{op, pattern, len(placeholder.ReplaceAllString(quoted, ""))})
		}
	}
	for _, routes := range api.routes {
		slices.SortFunc(routes, func(a, b route) int {
			return cmp.Or(b.literal-a.literal, strings.Compare(a.OperationID, b.OperationID))
		})
	}
	return api, nil
}

func (api *restAPI) check(x exchange) error {
	path := byID.ReplaceAllString(strings.TrimPrefix(x.req.URL.EscapedPath(), "/api/v3"), "/repos/owner/repo")
	for _, r := range api.routes[x.req.Method] {
		if r.pattern.MatchString(path) {
			if err := errors.Join(r.checkQuery(x.req.URL.Query()), r.checkRequest(x.request), r.checkReply(x.status, x.reply)); err != nil {
				return fmt.Errorf("%s: %w", r.OperationID, err)
			}
			return nil
		}
	}
	return fmt.Errorf("GitHub has no route %s %s", x.req.Method, path)
}

func (r route) checkQuery(query url.Values) error {
	for _, p := range r.Parameters {
		if p.Value.In == openapi3.ParameterInQuery && p.Value.Required && !query.Has(p.Value.Name) {
			return fmt.Errorf("the parameter %q is missing", p.Value.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		p := r.Parameters.GetByInAndName(openapi3.ParameterInQuery, name)
		if p == nil {
			return fmt.Errorf("there is no parameter %q", name)
		}
		var value any = query.Get(name)
		if p.Schema.Value.Type.Is(openapi3.TypeInteger) || p.Schema.Value.Type.Is(openapi3.TypeBoolean) {
			_ = json.Unmarshal([]byte(query.Get(name)), &value) // else it stays a string, and fails below
		}
		if err := conforms(p.Schema.Value, value); err != nil {
			return fmt.Errorf("the parameter %q: %w", name, err)
		}
	}
	return nil
}

func (r route) checkRequest(body []byte) error {
	switch {
	case len(body) == 0 && (r.RequestBody == nil || !r.RequestBody.Value.Required):
		return nil
	case r.RequestBody == nil:
		return errors.New("the request takes no body")
	}
	var value any
	if err := json.Unmarshal(body, &value); err != nil {
		return fmt.Errorf("the request is not JSON: %w", err)
	}
	value = amendRequest(r.OperationID, value)
	schema := r.RequestBody.Value.Content.Get("application/json").Schema.Value
	if err := conforms(schema, value); err != nil {
		return fmt.Errorf("the request: %w", err)
	}
	// GitHub would ignore a misspelt field, and so would the schema.
	fields, _ := value.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if !describes(schema, name) {
			return fmt.Errorf("the request has no field %q", name)
		}
	}
	return nil
}

func describes(s *openapi3.Schema, field string) bool {
	return s.Properties[field] != nil || slices.ContainsFunc(slices.Concat(s.OneOf, s.AnyOf, s.AllOf), func(part *openapi3.SchemaRef) bool {
		return describes(part.Value, field)
	})
}

func (r route) checkReply(status int, body []byte) error {
	if anywhere(status) {
		return nil
	}
	described := r.Responses.Value(strconv.Itoa(status))
	if described == nil {
		return fmt.Errorf("GitHub does not answer with status %d", status)
	}
	media := described.Value.Content.Get("application/json")
	if media == nil || media.Schema == nil {
		return nil
	}
	var value any
	if err := json.Unmarshal(body, &value); err != nil {
		return fmt.Errorf("the %d reply is not JSON: %w", status, err)
	}
	if err := conforms(media.Schema.Value, value); err != nil {
		return fmt.Errorf("the %d reply: %w", status, err)
	}
	return nil
}

// conforms words its error without the schema and the value, which run to pages.
func conforms(s *openapi3.Schema, value any) error {
	return s.VisitJSON(value, openapi3.MultiErrors(), openapi3.SetSchemaErrorMessageCustomizer(func(e *openapi3.SchemaError) string {
		text := fmt.Sprintf("/%s: %s", strings.Join(e.JSONPointer(), "/"), e.Reason)
		if e.Origin != nil {
			text += fmt.Sprintf(" (%.600s)", e.Origin)
		}
		return text
	}))
}

package contract

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"
)

// GitHub's limits on a query, which its schema does not express.
const (
	maxPage  = 100
	maxNodes = 500_000
)

type graphAPI struct{ schema *ast.Schema }

func loadGraph(file string) (*graphAPI, error) {
	source, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	doc, err := parser.ParseSchemas(validator.Prelude, &ast.Source{Name: file, Input: string(source)})
	if err != nil {
		return nil, err
	}
	// GitHub deprecates fields that their interfaces do not, which gqlparser rejects.
	for _, definition := range doc.Definitions {
		for _, field := range definition.Fields {
			field.Directives = slices.DeleteFunc(field.Directives, func(d *ast.Directive) bool { return d.Name == "deprecated" })
		}
	}
	schema, err := validator.ValidateSchemaDocument(doc)
	return &graphAPI{schema}, err
}

func (api *graphAPI) check(x exchange) error {
	var request struct {
		Query     string
		Variables map[string]any
	}
	if err := json.Unmarshal(x.request, &request); err != nil {
		return fmt.Errorf("the request is not JSON: %w", err)
	}
	doc, problems := gqlparser.LoadQueryWithRules(api.schema, request.Query, nil)
	if len(problems) > 0 {
		return problems
	}
	if len(doc.Operations) != 1 {
		return errors.New("the request must hold one operation")
	}
	op := doc.Operations[0]
	vars, err := validator.VariableValues(api.schema, op, request.Variables)
	if err != nil {
		return err
	}
	nodes, err := api.countNodes(op.SelectionSet, vars)
	if err != nil {
		return err
	}
	if nodes > maxNodes {
		return fmt.Errorf("the query may return %d nodes, and the limit is %d", nodes, maxNodes)
	}
	if x.status != http.StatusOK {
		return nil
	}
	var reply struct {
		Data   map[string]any
		Errors []struct{ Message string }
	}
	if err := json.Unmarshal(x.reply, &reply); err != nil {
		return fmt.Errorf("the reply is not JSON: %w", err)
	}
	if len(reply.Errors) > 0 {
		return nil // an error may leave a null anywhere
	}
	root := api.schema.Query
	if op.Operation == ast.Mutation {
		root = api.schema.Mutation
	}
	return api.checkObject("data", root, op.SelectionSet, reply.Data)
}

// fields flattens the fragments that apply to an object type, or all of them if
// that is nil.
func (api *graphAPI) fields(set ast.SelectionSet, object *ast.Definition) []*ast.Field {
	var all []*ast.Field
	include := func(on string, inner ast.SelectionSet) {
		if on == "" || object == nil || slices.Contains(api.schema.GetPossibleTypes(api.schema.Types[on]), object) {
			all = append(all, api.fields(inner, object)...)
		}
	}
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.Field:
			all = append(all, s)
		case *ast.InlineFragment:
			include(s.TypeCondition, s.SelectionSet)
		case *ast.FragmentSpread:
			include(s.Definition.TypeCondition, s.Definition.SelectionSet)
		}
	}
	return all
}

// countNodes counts as GitHub does, and so needs each list to be bounded.
func (api *graphAPI) countNodes(set ast.SelectionSet, vars map[string]any) (int, error) {
	total := 0
	for _, f := range api.fields(set, nil) {
		inner, err := api.countNodes(f.SelectionSet, vars)
		if err != nil {
			return 0, err
		}
		if strings.HasSuffix(f.Definition.Type.Name(), "Connection") && slices.ContainsFunc(api.fields(f.SelectionSet, nil), isList) {
			size := pageSize(f.ArgumentMap(vars))
			if size < 1 || size > maxPage {
				return 0, fmt.Errorf("%s needs one of first and last, from 1 to %d", f.Name, maxPage)
			}
			inner = size * (1 + inner)
		}
		total += inner
	}
	return total, nil
}

func isList(f *ast.Field) bool { return f.Name == "nodes" || f.Name == "edges" }

func pageSize(args map[string]any) int {
	size := args["first"]
	if size == nil {
		size = args["last"]
	} else if args["last"] != nil {
		return 0
	}
	n, _ := strconv.Atoi(fmt.Sprint(size)) // a literal is an int64, and a variable a float64
	return n
}

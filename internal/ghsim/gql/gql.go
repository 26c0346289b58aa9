// Package gql runs GraphQL operations over a graph of plain Go values.
//
// It has no schema: a field exists if the object has it. Whether a query is
// valid on GitHub is checked elsewhere, against GitHub's own schema. What a
// schema cannot say is enforced here, by [Connection].
package gql

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// Fields maps a field's name to its value: nil, a scalar, an Object, a slice
// of Objects, or a Resolver or func() any that returns one of those.
type Fields map[string]any

// A Resolver computes a field from its arguments.
type Resolver func(Args) (any, error)

// An Object is a node of the graph.
type Object struct {
	types  []string
	Fields Fields
}

// New returns an object of a type that implements the given interfaces and unions.
func New(typeName string, fields Fields, implements ...string) Object {
	return Object{append([]string{typeName}, implements...), fields}
}

// Type returns the name of the object's type.
func (o Object) Type() string { return o.types[0] }

// An Error is an entry of a response's errors. One with a Type nulls its
// field; one without makes the whole query invalid.
type Error struct {
	Type    string `json:"type,omitempty"`
	Path    []any  `json:"path,omitempty"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// A Response is the body of a GraphQL reply.
type Response struct {
	Data   map[string]any `json:"data,omitempty"`
	Errors []Error        `json:"errors,omitempty"`
}

// An Operation is a parsed query or mutation.
type Operation struct {
	definition *ast.OperationDefinition
	fragments  ast.FragmentDefinitionList
}

// Parse returns the named operation of a document, or its only one.
func Parse(query, name string) (Operation, error) {
	doc, err := parser.ParseQuery(&ast.Source{Input: query})
	if err != nil {
		return Operation{}, err
	}
	definition := doc.Operations.ForName(name)
	if definition == nil {
		return Operation{}, errors.New("an operation name is required")
	}
	return Operation{definition, doc.Fragments}, nil
}

// IsMutation reports whether the operation writes.
func (op Operation) IsMutation() bool { return op.definition.Operation == ast.Mutation }

// FirstField returns the name of the first field that the operation selects.
func (op Operation) FirstField() string {
	for _, selection := range op.definition.SelectionSet {
		if field, ok := selection.(*ast.Field); ok {
			return field.Name
		}
	}
	return ""
}

// Run executes the operation from root.
func (op Operation) Run(root Object, variables map[string]any) Response {
	x := execution{Operation: op, variables: map[string]any{}}
	for _, v := range op.definition.VariableDefinitions {
		value, given := variables[v.Variable]
		if !given {
			value, _ = v.DefaultValue.Value(nil)
		}
		if value == nil && v.Type.NonNull {
			x.fail(nil, fmt.Errorf("variable $%s of type %s was provided invalid value", v.Variable, v.Type))
		}
		x.variables[v.Variable] = value
	}
	var data map[string]any
	if len(x.errors) == 0 {
		data = x.object(root, op.definition.SelectionSet, nil)
	}
	if i := slices.IndexFunc(x.errors, func(e Error) bool { return e.Type == "" }); i >= 0 {
		return Response{Errors: x.errors[i : i+1]}
	}
	return Response{data, x.errors}
}

// maxDepth ends a fragment that reaches itself through a field.
const maxDepth = 50

type execution struct {
	Operation
	variables map[string]any
	errors    []Error
}

func (x *execution) fail(path []any, err error) {
	failure := Error{Path: path, Message: err.Error()}
	if typed, ok := errors.AsType[*Error](err); ok {
		failure.Type = typed.Type
	}
	x.errors = append(x.errors, failure)
}

func (x *execution) object(o Object, selections ast.SelectionSet, path []any) map[string]any {
	if len(path) > maxDepth {
		x.fail(path, fmt.Errorf("the query is nested more than %d deep", maxDepth))
		return nil
	}
	result := map[string]any{}
	for _, field := range x.collect(o, selections, nil, map[string]bool{}) {
		at := append(slices.Clip(path), field.Alias)
		value, err := x.resolve(o, field)
		if err != nil {
			x.fail(at, err)
			value = nil
		}
		result[field.Alias] = x.complete(value, field.SelectionSet, at)
	}
	return result
}

// collect flattens the fragments that apply to o, and merges repeated fields.
func (x *execution) collect(o Object, selections ast.SelectionSet, fields []ast.Field, spread map[string]bool) []ast.Field {
	for _, selection := range selections {
		switch s := selection.(type) {
		case *ast.Field:
			if !x.included(s.Directives) {
				continue
			}
			if i := slices.IndexFunc(fields, func(f ast.Field) bool { return f.Alias == s.Alias }); i >= 0 {
				fields[i].SelectionSet = slices.Concat(fields[i].SelectionSet, s.SelectionSet)
			} else {
				fields = append(fields, *s)
			}
		case *ast.InlineFragment:
			if x.included(s.Directives) && slices.Contains(o.types, cmp.Or(s.TypeCondition, o.Type())) {
				fields = x.collect(o, s.SelectionSet, fields, spread)
			}
		case *ast.FragmentSpread:
			fragment := x.fragments.ForName(s.Name)
			if fragment == nil {
				x.fail(nil, fmt.Errorf("fragment %s was used, but not defined", s.Name))
			} else if !spread[s.Name] && x.included(s.Directives) && slices.Contains(o.types, fragment.TypeCondition) {
				spread[s.Name] = true
				fields = x.collect(o, fragment.SelectionSet, fields, spread)
			}
		}
	}
	return fields
}

func (x *execution) included(directives ast.DirectiveList) bool {
	return !slices.ContainsFunc(directives, func(d *ast.Directive) bool {
		condition := x.arguments(d.Arguments).Bool("if")
		return d.Name == "skip" && condition || d.Name == "include" && !condition
	})
}

func (x *execution) arguments(list ast.ArgumentList) Args {
	args := Args{}
	for _, argument := range list {
		value, err := argument.Value.Value(x.variables)
		if err != nil {
			x.fail(nil, err)
		}
		args[argument.Name] = value
	}
	return args
}

func (x *execution) resolve(o Object, field ast.Field) (any, error) {
	if field.Name == "__typename" {
		return o.Type(), nil
	}
	value, ok := o.Fields[field.Name]
	if !ok {
		return nil, &Error{Message: fmt.Sprintf("Field '%s' doesn't exist on type '%s'", field.Name, o.Type())}
	}
	switch compute := value.(type) {
	case Resolver:
		return compute(x.arguments(field.Arguments))
	case func() any:
		return compute(), nil
	}
	return value, nil
}

func (x *execution) complete(value any, selections ast.SelectionSet, path []any) any {
	switch v := value.(type) {
	case Object:
		return x.object(v, selections, path)
	case []Object:
		list := make([]any, len(v))
		for i, o := range v {
			list[i] = x.object(o, selections, append(slices.Clip(path), i))
		}
		return list
	}
	return value
}

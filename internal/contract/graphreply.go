package contract

import (
	"fmt"
	"slices"
	"time"

	"github.com/vektah/gqlparser/v2/ast"
)

// checkObject requires exactly the fields that were selected.
func (api *graphAPI) checkObject(path string, object *ast.Definition, set ast.SelectionSet, value map[string]any) error {
	selected := map[string]ast.SelectionSet{}
	fields := api.fields(set, object)
	for _, f := range fields {
		selected[f.Alias] = slices.Concat(selected[f.Alias], f.SelectionSet)
	}
	for _, f := range fields {
		v, ok := value[f.Alias]
		if !ok || (f.Name == "__typename" && v != object.Name) {
			return fmt.Errorf("%s.%s is missing or wrong for a %s", path, f.Alias, object.Name)
		}
		if err := api.checkValue(path+"."+f.Alias, f.Definition.Type, selected[f.Alias], v); err != nil {
			return err
		}
	}
	for name := range value {
		if _, ok := selected[name]; !ok {
			return fmt.Errorf("%s.%s was not asked for", path, name)
		}
	}
	return nil
}

func (api *graphAPI) checkValue(path string, t *ast.Type, set ast.SelectionSet, value any) error {
	definition := api.schema.Types[t.Name()]
	switch v := value.(type) {
	case nil:
		if !t.NonNull {
			return nil
		}
	case []any:
		if t.Elem != nil {
			return api.checkList(path, t.Elem, set, v)
		}
	case map[string]any:
		if t.Elem == nil && definition.IsCompositeType() {
			return api.checkComposite(path, definition, set, v)
		}
	default:
		if t.Elem == nil && isLeafOf(definition, value) {
			return nil
		}
	}
	return fmt.Errorf("%s is %.60v, which is not a %s", path, value, t)
}

func (api *graphAPI) checkList(path string, item *ast.Type, set ast.SelectionSet, values []any) error {
	for _, v := range values {
		if err := api.checkValue(path+"[]", item, set, v); err != nil {
			return err
		}
	}
	return nil
}

// checkComposite accepts a value that is right for any type that it could be.
func (api *graphAPI) checkComposite(path string, t *ast.Definition, set ast.SelectionSet, value map[string]any) error {
	if name, ok := value["__typename"].(string); ok && slices.Contains(api.schema.GetPossibleTypes(t), api.schema.Types[name]) {
		return api.checkObject(path, api.schema.Types[name], set, value)
	}
	var err error
	for _, object := range api.schema.GetPossibleTypes(t) {
		if err = api.checkObject(path, object, set, value); err == nil {
			break
		}
	}
	return err
}

func isLeafOf(t *ast.Definition, value any) bool {
	switch v := value.(type) {
	case bool:
		return t.Name == "Boolean"
	case float64:
		return t.Name == "Float" || (t.Name == "Int" && v == float64(int64(v)))
	case string:
		switch t.Name {
		case "Boolean", "Float", "Int":
			return false
		case "DateTime":
			_, err := time.Parse(time.RFC3339, v)
			return err == nil
		}
		return t.Kind == ast.Scalar || t.EnumValues.ForName(v) != nil
	}
	return false
}

package gql

// Args holds a field's arguments, or an input object's fields. Each getter
// returns the zero value for one that is absent, null or of another type.
type Args map[string]any

// String returns a string, id or enum argument.
func (a Args) String(name string) string {
	s, _ := a[name].(string)
	return s
}

// Bool returns a boolean argument.
func (a Args) Bool(name string) bool {
	b, _ := a[name].(bool)
	return b
}

// Int returns an integer argument, whether a literal or a JSON variable.
func (a Args) Int(name string) int {
	switch n := a[name].(type) {
	case int64:
		return int(n)
	case float64:
		return int(n)
	}
	return 0
}

// Input returns an input object.
func (a Args) Input(name string) Args {
	fields, _ := a[name].(map[string]any)
	return fields
}

// Strings returns a list of strings. GraphQL lets one value stand for a list.
func (a Args) Strings(name string) []string {
	if s, ok := a[name].(string); ok {
		return []string{s}
	}
	var list []string
	values, _ := a[name].([]any)
	for _, value := range values {
		if s, ok := value.(string); ok {
			list = append(list, s)
		}
	}
	return list
}

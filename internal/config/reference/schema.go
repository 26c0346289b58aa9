package main

import (
	"encoding/json"
	"reflect"

	"ralph/internal/config"
)

// schema is the part of JSON Schema, draft 7, that the settings need. Editors
// understand that draft best.
type schema struct {
	Dialect     string   `json:"$schema,omitempty"`
	Title       string   `json:"title,omitempty"`
	Description string   `json:"description,omitempty"`
	Type        []string `json:"type,omitempty"`
	Enum        []string `json:"enum,omitempty"`
	Pattern     string   `json:"pattern,omitempty"`
	// Default is of whichever type the key is.
	Default any `json:"default,omitempty"`

	Minimum          json.Number `json:"minimum,omitempty"`
	ExclusiveMinimum json.Number `json:"exclusiveMinimum,omitempty"`
	Maximum          json.Number `json:"maximum,omitempty"`

	Items      *schema           `json:"items,omitempty"`
	Required   []string          `json:"required,omitempty"`
	Properties map[string]schema `json:"properties,omitempty"`
	// Others is false for a group, and a map's schema for its values.
	Others any `json:"additionalProperties,omitempty"`
}

func schemaFile(title string, keys []key) (string, error) {
	s := groupSchema(keys)
	s.Dialect, s.Title = "http://json-schema.org/draft-07/schema#", title
	text, err := json.MarshalIndent(s, "", "  ")
	return string(text) + "\n", err
}

// groupSchema allows null, which is a group whose lines are all commented out.
func groupSchema(keys []key) schema {
	s := schema{Type: []string{"object", "null"}, Properties: map[string]schema{}, Others: false}
	for _, k := range keys {
		property := k.schema()
		property.Description = k.name + " " + k.doc
		if k.isMandatory() {
			s.Required = append(s.Required, k.name)
		} else if k.defaultText() != "" {
			property.Default = k.value.Interface()
		}
		s.Properties[k.name] = property
	}
	return s
}

func (k key) schema() schema {
	switch k.value.Interface().(type) {
	case config.Duration:
		return schema{Type: []string{"string", "integer"}, Minimum: "0", Maximum: "0", Pattern: `^(0|([0-9.]+(ns|us|µs|ms|s|m|h|d))+)$`}
	case config.Size:
		return schema{Type: []string{"string"}, Pattern: `^[0-9.]+ ?([KMGTkmgt][Ii]?[Bb]?|[Bb])$`}
	case config.Choice:
		return schema{Type: []string{"string"}, Enum: k.choices()}
	case bool:
		return schema{Type: []string{"boolean"}}
	case int, int64:
		return k.numberSchema("integer")
	case float64:
		return k.numberSchema("number")
	case []string:
		item := k.item().schema()
		return schema{Type: append([]string{"array", "null"}, item.Type...), Items: &item}
	}
	switch kind := k.value.Kind(); {
	case k.isGroup():
		return groupSchema(k.members)
	case kind == reflect.Slice:
		return schema{Type: []string{"array", "null"}, Items: new(k.item().schema())}
	case kind == reflect.Map:
		return schema{Type: []string{"object", "null"}, Others: k.item().schema()}
	}
	// Ralph reads any plain value as text where it wants text, as in gate: true.
	return schema{Type: []string{"string", "number", "boolean"}}
}

func (k key) numberSchema(kind string) schema {
	s := schema{Type: []string{kind}, Minimum: json.Number(k.tag.Get("min")), Maximum: json.Number(k.tag.Get("max"))}
	if k.tag.Get("positive") != "" {
		s.ExclusiveMinimum = "0"
	} else if s.Minimum == "" {
		s.Minimum = "0"
	}
	return s
}

package ghsim

import (
	"encoding/base64"
	"fmt"
	"maps"
	"strings"
	"time"
)

// An object is a JSON object in GitHub's shape. Replies are not built from
// go-github's structs, so that a mistake in those cannot cancel itself out.
type object map[string]any

// epoch is the date of what has always existed.
var epoch = time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)

func (o object) with(more object) object {
	maps.Copy(o, more)
	return o
}

// linked adds a field NAME_url for each name, below the address self.
func (o object) linked(self string, names ...string) object {
	for _, name := range names {
		o[name+"_url"] = self + "/" + name
	}
	return o
}

func hrefs(links map[string]string) object {
	o := object{}
	for name, link := range links {
		o[name] = object{"href": link}
	}
	return o
}

// orNull turns a zero value into JSON's null.
func orNull[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

func nodeID(prefix string, id any) string {
	return prefix + "_" + strings.TrimRight(base64.URLEncoding.EncodeToString(fmt.Append(nil, id)), "=")
}

// mapped never returns nil, which JSON would show as null.
func mapped[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func filtered[T any](items []T, keep func(T) bool) []T {
	var out []T
	for _, item := range items {
		if keep(item) {
			out = append(out, item)
		}
	}
	return out
}

// found returns the first item that matches, or GitHub's 404.
func found[T any](items []T, match func(T) bool) (T, error) {
	for _, item := range items {
		if match(item) {
			return item, nil
		}
	}
	var zero T
	return zero, errNotFound
}

// set applies an optional field of a request.
func set[T any](field, given *T) {
	if given != nil {
		*field = *given
	}
}

func without[T comparable](items []T, unwanted T) []T {
	return filtered(items, func(item T) bool { return item != unwanted })
}

// lastOfEach keeps the last item of each key, in order.
func lastOfEach[T, K comparable](items []T, key func(T) K) []T {
	last := map[K]T{}
	for _, item := range items {
		last[key(item)] = item
	}
	return filtered(items, func(item T) bool { return last[key(item)] == item })
}

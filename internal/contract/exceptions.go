package contract

import (
	"net/http"
	"regexp"
	"slices"

	"github.com/getkin/kin-openapi/openapi3"
)

// This file is the whole list of what is allowed beyond GitHub's description.

// byID is a repository addressed by its id. The description omits the route,
// though GitHub itself redirects to it after a rename and go-github has a method
// for it. It is checked as the same route under /repos/{owner}/{repo}.
var byID = regexp.MustCompile(`^/repositories/\d+`)

// slashed are the parameters whose values may hold slashes, which OpenAPI has
// no way to say.
var slashed = []string{"ref", "path", "branch", "basehead"}

// anywhere reports whether any route can answer with this status. The
// description lists these only here and there; the REST guides give them for all.
func anywhere(status int) bool {
	return status >= http.StatusInternalServerError || slices.Contains([]int{
		http.StatusMovedPermanently, http.StatusTemporaryRedirect, // a renamed repository
		http.StatusNotModified,                           // a conditional request
		http.StatusUnauthorized,                          // an expired token
		http.StatusForbidden, http.StatusTooManyRequests, // a missing permission, or a rate limit
		http.StatusNotFound, // something that the token cannot see
	}, status)
}

// amendDescription mends what no reply could satisfy.
func amendDescription(doc *openapi3.T) {
	// An installation's account is a user or an enterprise, and is described as both.
	account := doc.Components.Schemas["installation"].Value.Properties["account"].Value
	account.AnyOf, account.AllOf = account.AllOf, nil
}

// amendRequest returns the described form of a body that GitHub also accepts
// in another.
func amendRequest(operation string, body any) any {
	// go-github sends the labels bare, as GitHub's documentation says one may.
	if labels, ok := body.([]any); ok && operation == "issues/add-labels" {
		return map[string]any{"labels": labels}
	}
	return body
}

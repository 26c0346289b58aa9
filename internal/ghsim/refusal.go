package ghsim

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// A refusal is an error in GitHub's shape.
type refusal struct {
	status  int
	message string
	details []any  // Objects on most routes, and strings on some.
	anchor  string // The end of documentation_url, by which clients tell a secondary limit.
}

var (
	errNotFound       = refuse(404, "Not Found")
	errBadCredentials = refuse(401, "Bad credentials")
	errAnonymous      = refuse(401, "Requires authentication")
	errNotAccessible  = refuse(403, "Resource not accessible by integration")
	errEmptyRepo      = refuse(409, "Git Repository is empty.")
)

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status: status, message: fmt.Sprintf(format, args...)}
}

func invalid(resource, field, format string, args ...any) *refusal {
	detail := object{"resource": resource, "code": "custom", "message": fmt.Sprintf(format, args...)}
	if field != "" {
		detail["field"] = field
	}
	return &refusal{status: 422, message: "Validation Failed", details: []any{detail}}
}

func invalidCode(resource, field, code string) *refusal {
	return &refusal{status: 422, message: "Validation Failed", details: []any{object{"resource": resource, "field": field, "code": code}}}
}

func unprocessable(reason string) *refusal {
	return &refusal{status: 422, message: "Unprocessable Entity", details: []any{reason}}
}

func (r *refusal) Error() string {
	if r.details == nil {
		return r.message
	}
	return fmt.Sprintf("%s: %v", r.message, r.details)
}

func (r *refusal) json() object {
	o := object{"message": r.message, "documentation_url": "https://docs.github.com/rest" + r.anchor, "status": fmt.Sprint(r.status)}
	if r.details != nil {
		o["errors"] = r.details
	}
	return o
}

// GitHub's limits on text, in characters.
const (
	maxBody             = 65536
	maxTitle            = 256
	maxLabel            = 50
	maxLabelDescription = 100
	maxDescription      = 140
)

func atMost(resource, field, text string, most int) error {
	if utf8.RuneCountInString(text) > most {
		return invalid(resource, field, "%s is too long (maximum is %d characters)", field, most)
	}
	return nil
}

func required(resource, field, text string, most int) error {
	if strings.TrimSpace(text) == "" {
		return invalidCode(resource, field, "missing_field")
	}
	return atMost(resource, field, text, most)
}

// Package ralph holds the App's manifest. It is a package only because a file
// can be embedded from no deeper folder than its own.
package ralph

import _ "embed" // for go:embed

// Manifest is app.yml: the permissions and events that Ralph asks GitHub for.
//
//go:embed app.yml
var Manifest []byte

// Package deploy holds the ways to install Ralph: images, Compose, a systemd unit
// and a Helm chart.
package deploy

import _ "embed"

//go:embed Containerfile
var containerfile string

// Containerfile returns the recipe of Ralph's images. Its first stage, base,
// needs no other file, so that an installed Ralph can build it.
func Containerfile() string { return containerfile }

package apptest

import "regexp"

var dashboardLine = regexp.MustCompile(`the dashboard is open url=(\S+)`)

// Dashboard waits for the admin listener, and returns its address as last logged.
func (w *World) Dashboard() string {
	w.T.Helper()
	var lines [][]string
	w.Await("the dashboard", func() bool {
		lines = dashboardLine.FindAllStringSubmatch(w.Log(), -1)
		return len(lines) > 0
	})
	return lines[len(lines)-1][1]
}

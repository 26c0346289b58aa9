package demo

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"ralph/internal/config"
	"ralph/internal/iteration"
)

// agentScript waits for the folder $1, and acts it out with $2 seconds between
// its lines.
const agentScript = `set -e
cat >/dev/null
until [ -d "$1" ]; do sleep 0.05; done
while IFS= read -r line; do printf '%s\n' "$line"; sleep "$2"; done <"$1/words"
cp -R "$1/tree/." .
cp "$1/result" "$RALPH_RESULT"
rm -r "$1"`

// agent is the scripted agent, which Ralph starts like any of the kind "command".
type agent struct {
	dir  string
	pace time.Duration
}

func (a agent) cuePath() string { return filepath.Join(a.dir, "cue") }

func (a agent) config() config.Agent {
	return config.Agent{
		Name: "scripted", Kind: config.Command,
		Command: []string{"sh", "-c", agentScript, "agent", a.cuePath(), fmt.Sprint(a.pace.Seconds())},
	}
}

// cue has the waiting agent act out a turn of the script, and claim a result.
func (a agent) cue(turn string, result iteration.Result) error {
	words, tree := readScript(turn)
	claim, err := json.Marshal(result)
	if err != nil {
		return err
	}
	files := map[string]string{"words": words + "\n", "result": string(claim)}
	for path, content := range tree {
		files[filepath.Join("tree", path)] = content
	}
	draft := filepath.Join(a.dir, turn)
	if err := os.MkdirAll(filepath.Join(draft, "tree"), 0o755); err != nil {
		return err
	}
	for path, content := range files {
		if err := os.WriteFile(filepath.Join(draft, path), []byte(content), 0o644); err != nil {
			return err
		}
	}
	return os.Rename(draft, a.cuePath())
}

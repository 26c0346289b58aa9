package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ralph/internal/apptest"
	"ralph/internal/need"
)

// completions are what a line offers, in a folder that holds "my tasks.md".
var completions = map[string][]string{
	"ralph do":                     {"doctor"},
	"ralph serve --p":              {"--poll"},
	"ralph serve --role w":         {"web", "worker"},
	"ralph serve --config my":      {"my tasks.md"},
	"ralph run my":                 {"my tasks.md"},
	"ralph run --once --sandbox p": {"podman"},
	"ralph run --max":              {"--max-iterations"},
	"ralph run --model my":         nil,
	"ralph status my":              nil,
	"ralph completion ":            {"bash", "fish", "zsh"},
}

func complete(t *testing.T, shell string, args ...string) []string {
	t.Helper()
	cmd := exec.Command(need.Program(t, shell), args...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GOCOVERDIR=" + os.Getenv("GOCOVERDIR")}
	if err := os.WriteFile(filepath.Join(cmd.Dir, "my tasks.md"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return slices.Sorted(strings.FieldsFuncSeq(string(out), func(r rune) bool { return r == '\n' }))
}

func TestBashCompletes(t *testing.T) {
	t.Parallel()
	const script = `eval "$(ralph completion bash)"
		read -r _ _ function _ <<<"$(complete -p ralph)"
		COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
		$function; printf '%s\n' "${COMPREPLY[@]}"`
	check := func(line string, want []string) {
		apptest.Equal(t, line, complete(t, "bash", append([]string{"-c", script, "bash"}, strings.Split(line, " ")...)...), want)
	}
	for line, want := range completions {
		check(line, want)
	}
	check("ralph serve --role =", []string{"all", "web", "worker"})
	check("ralph serve --role = a", []string{"all"})
}

func TestOtherShellsGetEveryCommandAndFlag(t *testing.T) {
	t.Parallel()
	for shell, want := range map[string][]string{
		"zsh":  {"#compdef ralph\n", "'doctor:Check git", `'--config=[The server'\''s file.]:value:_files'`, "'*--gate=[", "(all web worker)"},
		"fish": {"--arguments doctor", `--long-option config --require-parameter --force-files --description 'The server\'s file.'`, "'all web worker'"},
	} {
		out, err := exec.Command("ralph", "completion", shell).Output()
		if err != nil {
			t.Fatal(err)
		}
		apptest.Contains(t, string(out), want...)
	}
}

package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestServesOnceTheVariablesAreWritten(t *testing.T) {
	file := filepath.Join(t.TempDir(), "env")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	announcements, stderr := io.Pipe()
	exit := make(chan int, 1)
	go func() { exit <- run(ctx, []string{"--listen", "127.0.0.1:0", "--env-file", file}, io.Discard, stderr) }()
	ready, _ := bufio.NewReader(announcements).ReadString('\n')

	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(ready, err)
	}
	variables := map[string]string{}
	for line := range strings.FieldsSeq(string(text)) {
		name, value, _ := strings.Cut(line, "=")
		variables[name] = value
	}
	key, _ := os.ReadFile(variables["RALPH_PRIVATE_KEY_FILE"])
	if !strings.Contains(string(key), "PRIVATE KEY") || variables["RALPH_APP_ID"] == "" || variables["RALPH_WEBHOOK_SECRET"] == "" {
		t.Errorf("the variables are incomplete:\n%s", text)
	}
	response, err := http.Get(variables["RALPH_GITHUB_URL"] + "/api/v3/users/writer")
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("asking for a user: %v %v", response, err)
	}
	response.Body.Close()
	if stop(); <-exit != 0 {
		t.Error("an interrupt is not a clean exit")
	}
}

func TestFailures(t *testing.T) {
	for _, c := range []struct {
		args  []string
		code  int
		words string
	}{
		{[]string{"--lisen", "x"}, 2, "--listen"},
		{[]string{"--webhook", "nowhere"}, 2, "not a URL"},
		{[]string{"--listen", "127.0.0.1:99999"}, 1, "invalid port"},
		{[]string{"--env-file", filepath.Join(t.TempDir(), "missing", "env")}, 1, "no such file"},
	} {
		var stderr strings.Builder
		if code := run(t.Context(), c.args, io.Discard, &stderr); code != c.code || !strings.Contains(stderr.String(), c.words) {
			t.Errorf("%v: got %d %q, want %d and %q", c.args, code, &stderr, c.code, c.words)
		}
	}
}

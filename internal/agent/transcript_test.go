package agent

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"ralph/internal/config"
)

func newTranscript(cli adapter, log *strings.Builder) *transcript {
	return &transcript{
		cli:  cli,
		emit: func(e Event) { fmt.Fprintln(log, e) },
		mask: func(text string) string { return strings.ReplaceAll(text, "hunter2", "***") },
	}
}

// Each file in testdata pairs what a CLI prints with what Ralph makes of it.
func TestAdaptersReadTheirEvents(t *testing.T) {
	for _, entry := range must(os.ReadDir("testdata")) {
		kind := config.AgentKind(strings.TrimSuffix(entry.Name(), ".txtar"))
		for pair := range slices.Chunk(must(txtar.ParseFile(filepath.Join("testdata", entry.Name()))).Files, 2) {
			var log strings.Builder
			s := &stream{t: newTranscript(adapters[kind], &log)}
			for piece := range slices.Chunk(pair[0].Data, 7) {
				_, _ = s.Write(piece)
			}
			s.close()
			a := s.t.snapshot()
			fmt.Fprintf(&log, "ended=%t failure=%q status=%d tokens=%d\n", !a.ended.IsZero(), a.failure, a.status, a.spend.Tokens())
			if diff := cmp.Diff(string(pair[1].Data), log.String()); diff != "" {
				t.Errorf("%s, %s:\n%s", kind, pair[0].Name, diff)
			}
		}
	}
}

func TestAGiantLineIsLeftOut(t *testing.T) {
	var log strings.Builder
	s := &stream{t: newTranscript(command{}, &log)}
	megabyte := bytes.Repeat([]byte("x"), 1<<20)
	for range 200 {
		_, _ = s.Write(megabyte)
	}
	_, _ = s.Write([]byte("\n\x1b[31mred\x1b[0m\a\r\nlast"))
	s.close()
	if want := "! left out a line of 200 MB\nred\nlast\n"; log.String() != want || cap(s.line) > 2*maxLine {
		t.Errorf("log %.200q with %d bytes held", log.String(), cap(s.line))
	}
}

package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestBacklogCases(t *testing.T) {
	type task struct {
		Title       string
		Done, Human bool
	}
	var cases []struct {
		Name, File, Text, Next string
		Tasks                  []task
		Warns                  bool
	}
	content, err := os.ReadFile("../../internal/backlog/testdata/cases.json")
	if err == nil {
		err = json.Unmarshal(content, &cases)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		file := filepath.Join(t.TempDir(), c.File)
		if err := os.WriteFile(file, []byte(c.Text), 0o644); err != nil {
			t.Fatal(err)
		}
		var out bytes.Buffer
		code := run(t.Context(), []string{"backlog", file, "--json"}, &console{stdout: &out, stderr: &out})
		var got struct {
			Tasks    []task
			Next     string
			Warnings []string
		}
		if code != 0 || json.Unmarshal(out.Bytes(), &got) != nil || got.Tasks == nil || !slices.Equal(got.Tasks, c.Tasks) ||
			(len(got.Warnings) > 0) != c.Warns || c.Next != "" && got.Next != c.Next {
			t.Errorf("%s: exit %d with\n%s", c.Name, code, &out)
		}
	}
}

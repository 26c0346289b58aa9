package bench

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"ralph/internal/ghsim"
)

// BenchmarkIteration compares a whole iteration with the git that it cannot do
// without. Half of git's rounds come before Ralph's, and half after.
func BenchmarkIteration(b *testing.B) {
	for _, c := range []struct {
		files, rounds int
		target        float64
	}{{500, 40, 2}, {5_000, 20, 1.5}, {50_000, 6, 1.5}} {
		b.Run(fmt.Sprint("files=", c.files), func(b *testing.B) {
			s := newStage(b, instant, project(c.files))
			plainGit := s.plainGit()
			git := plainGit(c.rounds / 2)
			server := s.serve()
			ralph := s.iterate(c.rounds + 2)
			server.Kill()
			git = append(git, plainGit(c.rounds/2)...)
			b.ReportMetric(median(git), "git-ms")
			b.ReportMetric(median(ralph), "ralph-ms")
			s.report("ratio", median(ralph)/median(git), c.target)
		})
	}
}

// project has files of about a kilobyte, all different, twenty to a folder.
func project(n int) ghsim.Files {
	files := ghsim.Files{}
	for i := range n {
		files[fmt.Sprintf("area%d/part%d/file%d.txt", i/1000, i/20, i)] = strings.Repeat(fmt.Sprintf("a line of text in file number %d\n", i), 30)
	}
	return files
}

// plainGit returns a function that times rounds of git alone, on the same
// remote as Ralph's and with a warm mirror.
func (s *stage) plainGit() func(rounds int) []time.Duration {
	dir, url := s.b.TempDir(), s.Repo.CloneURL()
	signed := "-c http.extraHeader='Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("x-access-token:"+ghsim.Writer)) + "'"
	s.sh(dir, fmt.Sprintf("git clone -q --bare %s mirror; git -C mirror %s push -q origin main:plain", url, signed))
	round := fmt.Sprintf(`
		git -C mirror fetch -q origin +main:main +plain:plain
		git clone -q --shared --branch plain mirror work
		echo >>work/work.txt
		git -C work add --all
		git -C work -c user.name=git -c user.email=git@example.com commit -q -m work
		git -C work %s push -q %s HEAD:plain
		rm -rf work`, signed, url)
	return func(rounds int) (times []time.Duration) {
		s.Sim.SetWebhookURL("")
		for range rounds {
			times = append(times, s.sh(dir, round))
		}
		return times
	}
}

// BenchmarkGate gates a change to goldmark. Ralph's time runs from the agent's
// end to the push, so it includes the snapshot, the guard and the sandboxes.
func BenchmarkGate(b *testing.B) {
	const (
		setup = "go mod download"
		gate  = "go vet ./... && go test -skip Performance ./..." // those tests fail on a slow machine
		edit  = `echo "func init() { _ = DefaultParser; println($(date +%s%N)) }" >>markdown.go`
	)
	source, err := exec.CommandContext(b.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/yuin/goldmark").Output()
	if err != nil {
		b.Fatal(err)
	}
	goldmark, files := os.DirFS(strings.TrimSpace(string(source))), ghsim.Files{}
	if err := fs.WalkDir(goldmark, ".", func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && !strings.HasPrefix(path, ".github") {
			var content []byte
			content, err = fs.ReadFile(goldmark, path)
			files[path] = string(content)
		}
		return err
	}); err != nil {
		b.Fatal(err)
	}
	s := newStage(b, edit+"; date +%s%N >ended.txt", files)
	s.Server.Setup, s.Server.Gate = []string{setup}, []string{gate}
	s.serve()
	s.iterate(2)
	ended, err := strconv.ParseInt(strings.TrimSpace(s.Repo.Files("ralph/1-names")["ended.txt"]), 10, 64)
	s.check(err)
	ralph := s.pushed()[1].Sub(time.Unix(0, ended)).Seconds() * 1000

	checkout := b.TempDir()
	s.sh(checkout, "git clone -q "+s.Repo.CloneURL()+" .")
	var passes []time.Duration
	for range 4 {
		s.sh(checkout, edit)
		passes = append(passes, s.sh(checkout, setup+"; "+gate))
	}
	warm := median(passes[1:])
	b.ReportMetric(warm, "warm-ms")
	b.ReportMetric(ralph, "ralph-ms")
	s.report("ratio", ralph/warm, 1.25)
}

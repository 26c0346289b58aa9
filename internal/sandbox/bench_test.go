package sandbox

import (
	"fmt"
	"path/filepath"
	"testing"

	"ralph/internal/config"
	"ralph/internal/need"
)

func BenchmarkRun(b *testing.B) {
	need.Program(b, "bwrap")
	for _, kind := range []config.SandboxKind{config.NoSandbox, config.Bwrap} {
		b.Run(string(kind), func(b *testing.B) {
			s := box(kind, config.Defaults().Caps)
			c := Command{Args: []string{"true"}, Dir: b.TempDir(), Home: b.TempDir(), Cache: b.TempDir()}
			for b.Loop() {
				if exit := must(s.Run(b.Context(), c)); !exit.OK() {
					b.Fatal(exit)
				}
			}
		})
	}
}

// Prepare has work to do only as root.
func BenchmarkTreeOf50000Files(b *testing.B) {
	s := &Sandbox{user: unprivilegedUser()}
	for name, step := range map[string]func(string) error{"Prepare": s.Prepare, "Remove": Remove} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				dir := b.TempDir()
				for i := range 50000 {
					write(filepath.Join(dir, fmt.Sprintf("tree/%d/%d/%d", i/1000, i/100, i)), "x")
				}
				b.StartTimer()
				check(step(dir))
			}
		})
	}
}

package sandbox

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"ralph/internal/config"
)

func TestTimeAndSilence(t *testing.T) {
	everyKind(t, func(t *testing.T, kind config.SandboxKind) {
		s, c := box(kind, config.Caps{}), script(folder(t), "sleep 180")
		c.Silence = 50 * time.Millisecond
		exit, _ := run(t, s, c)
		equal(t, "the exit", exit.String(), "was silent for 50ms (caps.silence)")

		c.Timeout = 200 * time.Millisecond
		c.LastSign = func() time.Time { return time.Now().Add(time.Hour) }
		exit, _ = run(t, s, c)
		equal(t, "the exit with other signs of life", exit.String(), "ran past its time limit of 200ms")
	})
}

func TestOutputIsASignOfLife(t *testing.T) {
	out := must(openOutput(&Command{}, 0, currentUser()))
	out.opened = out.opened.Add(-time.Hour)
	must(out.inner.out.WriteString("hello"))
	out.finish()
	if quiet := out.quiet(); quiet >= time.Hour {
		t.Errorf("quiet for %s after printing", quiet)
	}
}

func TestLogSize(t *testing.T) {
	everyKind(t, func(t *testing.T, kind config.SandboxKind) {
		s, dir := box(kind, config.Caps{Log: 32 * config.MB}), folder(t)
		for size, want := range map[int]string{
			32 << 20:   "exited with code 0",
			32<<20 + 1: "passed the log size cap of 32MB (caps.log)",
			1 << 30:    "passed the log size cap of 32MB (caps.log)",
		} {
			c, got := script(dir, fmt.Sprintf("head -c %d /dev/zero", size)), 0
			c.Stdout = writerFunc(func(p []byte) (int, error) { got += len(p); return len(p), nil })
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			exit := must(s.Run(t.Context(), c))
			runtime.ReadMemStats(&after)

			equal(t, "the exit", exit.String(), want)
			equal(t, "the bytes delivered", got, 32<<20)
			if spent := after.TotalAlloc - before.TotalAlloc; spent > 8<<20 {
				t.Errorf("Ralph allocated %d bytes to carry the output", spent)
			}
		}
	})
}

func TestMemory(t *testing.T) {
	isolated(t, func(t *testing.T, kind config.SandboxKind) {
		s, dir := box(kind, config.Caps{Memory: 128 * config.MB}), folder(t)
		succeed(t, s, script(dir, `"$SELF" workload touch 32`))
		for _, text := range []string{
			`"$SELF" workload touch 130`,
			`"$SELF" workload hold 66 & "$SELF" workload hold 66`,
		} {
			exit, _ := run(t, s, script(dir, text))
			equal(t, "the exit of "+text, exit.String(), "passed the memory cap of 128MB (caps.memory)")
		}
	})
}

func sleepers(n int) string { return strings.Repeat("sleep 180 & ", n) }

func TestProcessesAreCountedPerSandbox(t *testing.T) {
	isolated(t, func(t *testing.T, kind config.SandboxKind) {
		// Together these two are past even the resource limit of one.
		s := box(kind, config.Caps{Processes: 100})
		stop := background(t, s, script(folder(t), sleepers(90)+"echo ready; wait"))
		succeed(t, s, script(folder(t), sleepers(90)+"true"))

		for _, text := range []string{sleepers(101) + "wait", sleepers(101) + "true"} {
			exit, _ := run(t, s, script(folder(t), text))
			equal(t, "the exit", exit.String(), "passed the cap of 100 processes and threads (caps.processes)")
		}
		equal(t, "the end of the neighbour", stop().Reason, Cancelled)
	})
}

func TestEveryTmpfsHasASize(t *testing.T) {
	isolated(t, func(t *testing.T, kind config.SandboxKind) {
		out := succeed(t, box(kind, config.Caps{Tmp: config.MB}), script(folder(t), `
			for dir in /tmp /var/tmp /dev/shm; do
				head -c 900000 /dev/zero >$dir/a || echo "no room in $dir"
				! head -c 200000 /dev/zero >$dir/b 2>/dev/null || echo "no bound on $dir"
			done`))
		equal(t, "the complaints", out, "")
	})
}

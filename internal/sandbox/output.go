package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// streams are one side's ends of a command's three pipes.
type streams struct{ in, out, err *os.File }

func (s streams) close() {
	for _, f := range []*os.File{s.in, s.out, s.err} {
		_ = f.Close() // An end may be missing, or stand for two streams.
	}
}

// openPipes returns the command's ends, and the others. With oneOutput its two
// outputs share a pipe, and so stay in the order written; outer.out is then nil.
func openPipes(oneOutput bool) (inner, outer streams, err error) {
	var inErr, outErr, errErr error
	inner.in, outer.in, inErr = os.Pipe()
	outer.err, inner.err, errErr = os.Pipe()
	if oneOutput {
		inner.out = inner.err
	} else {
		outer.out, inner.out, outErr = os.Pipe()
	}
	return inner, outer, errors.Join(inErr, outErr, errErr)
}

// output carries a command's streams, and measures them for the caps on log
// size and silence. It holds nothing back, so its memory is constant.
type output struct {
	inner, outer streams
	// refused is closed at the cap, or when a writer fails.
	refused chan struct{}
	copiers sync.WaitGroup
	opened  time.Time
	// spoke is the time of the latest output, since opened.
	spoke atomic.Int64

	mu      sync.Mutex
	limit   int64
	written int64
	full    bool
	err     error
	// head is the start of standard error, where a sandbox that cannot start
	// says why.
	head []byte
}

const headSize = 2 << 10

func openOutput(c *Command, limit int64, u user) (*output, error) {
	o := &output{limit: limit, refused: make(chan struct{}), opened: time.Now()}
	shared := reflect.ValueOf(c.Stdout).Comparable() && c.Stdout == c.Stderr
	var err error
	o.inner, o.outer, err = openPipes(shared)
	if err == nil && u.borrowed {
		// Only a pipe's owner can open it again, as /dev/stdout.
		err = errors.Join(o.inner.in.Chown(u.uid, u.gid), o.inner.out.Chown(u.uid, u.gid), o.inner.err.Chown(u.uid, u.gid))
	}
	if err != nil {
		o.inner.close()
		o.outer.close()
		return nil, fmt.Errorf("making its pipes: %w", err)
	}

	go func() {
		defer o.outer.in.Close()
		if c.Stdin != nil {
			_, _ = io.Copy(o.outer.in, c.Stdin) // The program need not read it all.
		}
	}()
	o.copiers.Go(func() { o.copy(c.Stderr, o.outer.err) })
	if !shared {
		o.copiers.Go(func() { o.copy(c.Stdout, o.outer.out) })
	}
	return o, nil
}

func (o *output) copy(w io.Writer, pipe *os.File) {
	buf := make([]byte, 32<<10)
	for {
		n, err := pipe.Read(buf)
		if err != nil {
			return
		}
		o.spoke.Store(int64(time.Since(o.opened)))
		o.write(w, buf[:n], pipe == o.outer.err)
	}
}

func (o *output) write(w io.Writer, p []byte, stderr bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.full || o.err != nil {
		return
	}
	if stderr {
		o.head = append(o.head, p[:min(len(p), headSize-len(o.head))]...)
	}
	if room := o.limit - o.written; o.limit > 0 && int64(len(p)) > room {
		p, o.full = p[:room], true
	}
	o.written += int64(len(p))
	if w != nil {
		_, o.err = w.Write(p)
	}
	if o.full || o.err != nil {
		close(o.refused)
	}
}

// quiet returns how long nothing has been printed.
func (o *output) quiet() time.Duration {
	return time.Since(o.opened) - time.Duration(o.spoke.Load())
}

// finish delivers what is left in the pipes. Without a sandbox, on macOS, a
// process that left the group can hold them open for ever.
func (o *output) finish() {
	o.inner.close()
	defer time.AfterFunc(patience, o.outer.close).Stop()
	o.copiers.Wait()
	o.outer.close()
}

// passedCap may be called after finish.
func (o *output) passedCap() Reason {
	if o.full {
		return LogSize
	}
	return Exited
}

// firstWords may be called after finish.
func (o *output) firstWords() string { return strings.TrimSpace(string(o.head)) }

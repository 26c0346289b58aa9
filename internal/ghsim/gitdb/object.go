package gitdb

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// A Kind is the type of a git object.
type Kind string

// The kinds of object that a tree can hold.
const (
	KindBlob   Kind = "blob"
	KindTree   Kind = "tree"
	KindCommit Kind = "commit"
)

var objectID = regexp.MustCompile(`^[0-9a-f]{4,40}$`)

// A compressor costs a megabyte to make, which is more than most objects.
var compressors = sync.Pool{New: func() any {
	w, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed)
	return w
}}

// Write stores an object and returns its id.
func (db *DB) Write(kind Kind, data []byte) string {
	raw := append(fmt.Appendf(nil, "%s %d\x00", kind, len(data)), data...)
	sum := sha1.Sum(raw)
	sha := hex.EncodeToString(sum[:])

	var packed bytes.Buffer
	w := compressors.Get().(*zlib.Writer)
	defer compressors.Put(w)
	w.Reset(&packed)
	_, err := w.Write(raw)
	db.check(errors.Join(err, w.Close()))
	db.writeFile("objects/"+sha[:2]+"/"+sha[2:], packed.Bytes())
	return sha
}

// Read returns the content of the object with that id, if it is of that kind.
func (db *DB) Read(kind Kind, sha string) ([]byte, bool) {
	found, data := db.find(kind, sha)
	return data, found != "" && found == sha
}

// find accepts an abbreviated id too, and returns the full one or "".
func (db *DB) find(kind Kind, id string) (sha string, data []byte) {
	if !objectID.MatchString(id) {
		return "", nil
	}
	if db.reader == nil {
		r, err := startReader(db.command(context.Background(), "cat-file", "--batch"))
		if !db.check(err) {
			return "", nil
		}
		db.reader = r
	}
	sha, found, data, err := db.reader.read(id)
	if !db.check(err) {
		db.Close()
	}
	if found != kind {
		return "", nil
	}
	return sha, data
}

type reader struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func startReader(cmd *exec.Cmd) (*reader, error) {
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &reader{cmd, in, bufio.NewReader(out)}, cmd.Start()
}

func (r *reader) read(id string) (sha string, kind Kind, data []byte, err error) {
	if _, err := io.WriteString(r.in, id+"\n"); err != nil {
		return "", "", nil, err
	}
	line, err := r.out.ReadString('\n')
	header := strings.Fields(line)
	if err != nil || len(header) != 3 { // "ID missing" and "ID ambiguous" have two words.
		return "", "", nil, err
	}
	size, err := strconv.Atoi(header[2])
	if err != nil {
		return "", "", nil, err
	}
	data = make([]byte, size+1)
	if _, err := io.ReadFull(r.out, data); err != nil {
		return "", "", nil, err
	}
	return header[0], Kind(header[1]), data[:size], nil
}

func (r *reader) close() {
	_ = r.in.Close()
	_ = r.cmd.Process.Kill()
	_ = r.cmd.Wait()
}

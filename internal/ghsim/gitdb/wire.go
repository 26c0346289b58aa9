package gitdb

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const flush = "0000"

// Packs of fewer objects are stored loose, which is quicker than indexing them.
const looseLimit = 100

func packet(line string) string { return fmt.Sprintf("%04x%s", len(line)+4, line) }

// AdvertiseFetch answers the request that opens a fetch. The protocol is the
// client's Git-Protocol header. It is safe for concurrent use.
func (db *DB) AdvertiseFetch(ctx context.Context, protocol string) ([]byte, error) {
	banner := packet("# service=git-upload-pack\n") + flush
	if strings.Contains(protocol, "version=2") {
		return []byte(banner + packet("version 2\n") + packet("ls-refs=unborn\n") +
			packet("fetch=shallow wait-for-done filter\n") + packet("object-format=sha1\n") + flush), nil
	}
	out, err := output(db.command(ctx, "upload-pack", "--stateless-rpc", "--advertise-refs", "."), nil)
	return append([]byte(banner), out...), err
}

// Fetch answers one request of a fetch. It is safe for concurrent use.
func (db *DB) Fetch(ctx context.Context, protocol string, request []byte) ([]byte, error) {
	cmd := db.command(ctx, "upload-pack", "--stateless-rpc", ".")
	cmd.Env = append(cmd.Env, "GIT_PROTOCOL="+protocol)
	out, err := output(cmd, bytes.NewReader(request))
	if len(out) > 0 { // Git has told the client what went wrong.
		return out, nil
	}
	return nil, err
}

// AdvertisePush answers the request that opens a push.
func (db *DB) AdvertisePush() []byte {
	var lines []string
	for _, name := range db.Refs("") {
		lines = append(lines, db.refs[name]+" "+name)
	}
	if lines == nil {
		lines = []string{Zero + " capabilities^{}"}
	}
	lines[0] += "\x00report-status delete-refs side-band-64k quiet ofs-delta object-format=sha1"
	out := []byte(packet("# service=git-receive-pack\n") + flush)
	for _, line := range lines {
		out = append(out, packet(line+"\n")...)
	}
	return append(out, flush...)
}

// An Update asks to move a ref. The receiver sets Refusal to decline it, and
// Remark for what the client shows after "remote:".
type Update struct {
	Ref, Old, New   string
	Refusal, Remark string
}

// A Push is the request that carries a push's updates and objects.
type Push struct {
	Updates  []Update
	pack     []byte
	sideBand bool
}

var updateLine = regexp.MustCompile(`^([0-9a-f]{40}) ([0-9a-f]{40}) (\S+)`)

// ParsePush reads the body of a git-receive-pack request.
func ParsePush(body []byte) (Push, error) {
	var p Push
	for !bytes.HasPrefix(body, []byte(flush)) {
		size, err := strconv.ParseUint(string(body[:min(4, len(body))]), 16, 16)
		if err != nil || size < 4 || int(size) > len(body) {
			return Push{}, errors.New("reading a push: malformed packet line")
		}
		line, capabilities, _ := strings.Cut(string(body[4:size]), "\x00")
		body = body[size:]
		p.sideBand = p.sideBand || strings.Contains(capabilities, "side-band-64k")
		if m := updateLine.FindStringSubmatch(line); m != nil {
			p.Updates = append(p.Updates, Update{Old: m[1], New: m[2], Ref: m[3]})
		}
	}
	p.pack = body[len(flush):]
	return p, nil
}

// Unpack checks and stores a push's objects. It is safe for concurrent use.
func (db *DB) Unpack(ctx context.Context, p Push) error {
	const headerSize = 12
	if len(p.pack) < headerSize {
		return nil
	}
	args := []string{"unpack-objects", "-q", "--strict"}
	if binary.BigEndian.Uint32(p.pack[8:]) >= looseLimit {
		args = []string{"index-pack", "--stdin", "--fix-thin", "--strict"}
	}
	_, err := output(db.command(ctx, args...), bytes.NewReader(p.pack))
	return err
}

// Report tells the client what became of each update.
func (p Push) Report() []byte {
	if len(p.Updates) == 0 { // Git probes with an empty request before a large push.
		return nil
	}
	var remarks, report []byte
	report = append(report, packet("unpack ok\n")...)
	for _, u := range p.Updates {
		line := "ok " + u.Ref
		if u.Refusal != "" {
			line = "ng " + u.Ref + " " + u.Refusal
		}
		report = append(report, packet(line+"\n")...)
		if u.Remark != "" {
			remarks = append(remarks, u.Remark+"\n"...)
		}
	}
	report = append(report, flush...)
	if !p.sideBand {
		return report
	}
	return []byte(band(2, remarks) + band(1, report) + flush)
}

func band(number byte, data []byte) string {
	const most = 65000
	var out strings.Builder
	for chunk := range slices.Chunk(data, most) {
		out.WriteString(packet(string(number) + string(chunk)))
	}
	return out.String()
}

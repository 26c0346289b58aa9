package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
)

// maxBundle bounds a saved change, which is kept in a database row.
const maxBundle = 32 << 20

const bundleSignature = "# v2 git bundle\n"

// ErrLost means that a bundle cannot be opened, usually because a forced push
// took away the commit that it builds on.
var ErrLost = errors.New("the saved change no longer fits the repository's history")

// Bundle returns a git bundle of one commit. It returns an [UnfitError] past
// 32 MB. The header is written here because git bundle wants refs on both
// sides, and a workdir has none.
func (w *Workdir) Bundle(ctx context.Context, hash string) ([]byte, error) {
	c, err := w.Read(hash)
	if err != nil {
		return nil, err
	}
	header, revisions := bundleSignature, hash+"\n"
	for _, parent := range c.Parents {
		header += "-" + parent + "\n"
		revisions += "^" + parent + "\n"
	}
	pack := w.git("pack-objects", "--quiet", "--revs", "--thin", "--stdout", "--delta-base-offset").reading(revisions)
	pack.limit = maxBundle
	objects, err := pack.output(ctx)
	if err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, "%s%s HEAD\n\n%s", header, hash, objects), nil
}

// Unbundle makes a bundle's commit readable, or returns [ErrLost].
func (w *Workdir) Unbundle(ctx context.Context, bundle []byte) error {
	header, pack, ok := bytes.Cut(bundle, []byte("\n\n"))
	if !ok || !bytes.HasPrefix(header, []byte(bundleSignature)) {
		return ErrLost
	}
	for line := range strings.Lines(string(header)) {
		if parent, ok := strings.CutPrefix(strings.TrimSpace(line), "-"); ok {
			if _, err := w.Read(parent); err != nil {
				return fmt.Errorf("%w: %w", ErrLost, err)
			}
		}
	}
	return w.git("unpack-objects", "-q").reading(string(pack)).run(ctx)
}

// Remember adds a bundle that was pushed to the mirror, which spares the next
// fetch its download. If it fails, that fetch makes up for it.
func (w *Workdir) Remember(ctx context.Context, bundle []byte) {
	if _, pack, ok := bytes.Cut(bundle, []byte("\n\n")); ok {
		_ = in(w.mirror, "unpack-objects", "-q").reading(string(pack)).run(ctx)
	}
}

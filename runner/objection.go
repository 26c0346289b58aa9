package runner

import (
	"bytes"
	"context"
	"io/fs"
	"slices"
	"strings"

	"ralph/internal/config"
	"ralph/internal/guard"
	"ralph/internal/iteration"
)

func (a *attempt) policy() guard.Policy {
	p := guard.Policy{Plan: a.plan, Protect: a.order.Config.Protect, Proof: a.order.Config.Proof}
	switch {
	case a.ground.isMerge():
		p.Proof = config.ProofOff // markers would fail any test
	case len(a.order.Tasks) == 0 && p.Proof == config.ProofRequire:
		p.Proof = config.ProofReport
	}
	if a.order.Role == iteration.Curate {
		p.Allow = curatedPaths
	}
	return p
}

// read returns the change from a tree, as the guard sees it.
func (a *attempt) read(ctx context.Context, from string) (*guard.Change, error) {
	if a.lastRead.trees == [2]string{from, a.tree} {
		return a.lastRead.change, nil
	}
	paths, err := a.changed(ctx, from, a.tree)
	if err != nil {
		return nil, err
	}
	change, err := guard.Read(a.git.FS(from), a.git.FS(a.tree), paths)
	if err == nil {
		a.lastRead = reading{[2]string{from, a.tree}, paths, change}
	}
	return change, err
}

// A reading is kept because saving, inspecting and weighing all need the same one.
type reading struct {
	trees  [2]string
	paths  []string
	change *guard.Change
}

// minCredential spares a change that merely holds the word which stands in
// for a local model's key, since no writer can waive a secret.
const minCredential = 16

// secrets returns the guard's objections to secrets, and adds those to values
// that Ralph holds, which have no shape that the guard could know.
func (a *attempt) secrets(ctx context.Context) ([]iteration.Objection, error) {
	change, err := a.read(ctx, a.ground.tree)
	if err != nil {
		return nil, err
	}
	if found := only(iteration.Secret, change.Inspect(a.policy())); len(found) > 0 {
		return found, nil
	}
	holds := func(tree, path string) bool {
		content, _ := fs.ReadFile(a.git.FS(tree), path) // a file that is not there holds none
		return slices.ContainsFunc(a.credentials, func(value string) bool {
			return len(value) >= minCredential && bytes.Contains(content, []byte(value))
		})
	}
	for _, path := range a.lastRead.paths {
		if holds(a.tree, path) && !holds(a.ground.tree, path) {
			return []iteration.Objection{{Rule: iteration.Secret, Path: path, Detail: "It holds one of Ralph's own credentials."}}, nil
		}
	}
	return nil, nil
}

func only(rule iteration.Rule, objections []iteration.Objection) []iteration.Objection {
	return slices.DeleteFunc(objections, func(o iteration.Objection) bool { return o.Rule != rule })
}

// object ends the attempt if there are objections that no writer has waived.
func (a *attempt) object(objections []iteration.Objection) error {
	if a.order.Approved == a.tree {
		objections = only(iteration.Secret, objections)
	}
	if a.Objections = objections; len(objections) == 0 {
		return nil
	}
	for i, o := range objections {
		objections[i].Path, objections[i].Detail = a.log.mask(o.Path), a.log.mask(o.Detail)
		if o.Rule == iteration.Secret {
			a.Change.Bundle = nil
		}
	}
	o := objections[0]
	return a.end(iteration.Objected, "The guard objected. %s", strings.TrimPrefix(o.Path+": "+o.Detail, ": "))
}

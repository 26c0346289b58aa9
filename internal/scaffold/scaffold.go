// Package scaffold is ralph init. It detects a project and writes Ralph's
// settings, and on request the files that let people and CI run the same gate.
//
// It only ever creates files. Where one exists it is kept, and what it says is
// followed: the gate in existing settings is the gate that a new hook runs.
package scaffold

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ralph/internal/config"
	"ralph/internal/gate"
)

const (
	workflowPath      = ".github/workflows/gate.yml"
	containerfilePath = ".github/ralph.Containerfile"
)

// Extras are the files to write besides the settings.
type Extras struct {
	Script, Hook, Workflow, Containerfile bool
}

// Report tells what Init did.
type Report struct {
	// Created and Kept hold paths from the checkout's root.
	Created, Kept []string
	// Gate is what Ralph will run. It is empty when there is none.
	Gate []string
	// Advice is what is left for a person to do.
	Advice []string
}

// Refusal is an error that came before anything was written, and that the user
// can mend.
type Refusal struct{ error }

// Init scaffolds the checkout that holds dir. After an error, the report still
// lists what was written.
func Init(ctx context.Context, dir string, extras Extras) (Report, error) {
	p, err := inspect(ctx, dir)
	if err != nil {
		return Report{}, Refusal{err}
	}
	files, advice, err := p.files(extras)
	if err != nil {
		return Report{}, Refusal{err}
	}

	report := Report{Gate: p.Gate, Advice: advice}
	for _, f := range files {
		name, _ := filepath.Rel(p.root, filepath.Join(f.within, f.name)) // both are absolute
		switch err := f.create(); {
		case errors.Is(err, fs.ErrExist):
			report.Kept = append(report.Kept, name)
		case err != nil:
			return report, fmt.Errorf("creating %s: %w", name, err)
		default:
			report.Created = append(report.Created, name)
		}
	}
	return report, nil
}

// files decides all that is to be written, and points p.Gate at a new script.
func (p *project) files(extras Extras) (files []file, advice []string, err error) {
	add := func(within, name, template string, mode fs.FileMode) {
		text, renderErr := render(template, p)
		files, err = append(files, file{within, name, text, mode}), errors.Join(err, renderErr)
	}
	if len(p.Gate) == 0 {
		if extras.Script || extras.Hook || extras.Workflow {
			return nil, nil, fmt.Errorf("there is no gate for a script, hook or workflow to run; set gate in %s, which ralph init writes when given no flags", config.RepoPath)
		}
		advice = append(advice, "Set gate in "+config.RepoPath+". Until then, every task is marked unverified.")
	}

	if extras.Script {
		isNew := !p.Has(gate.Script)
		if isNew && slices.ContainsFunc(p.Gate, func(command string) bool { return strings.Contains(command, gate.Script) }) {
			return nil, nil, fmt.Errorf("the gate runs %s, which would then run itself; remove gate from %s to have the commands detected", gate.Script, config.RepoPath)
		}
		add(p.root, gate.Script, "gate.sh", 0o755)
		if isNew && p.settings.Gate != nil {
			advice = append(advice, fmt.Sprintf("Set \"gate: %s\" in %s, so that the commands are in one place.", gate.Script, config.RepoPath))
		} else if isNew {
			p.Gate = []string{gate.Script}
		}
	}
	if extras.Hook {
		if within, name, ok := p.hookPath(); ok {
			add(within, name, "pre-commit", 0o755)
		} else {
			advice = append(advice, "No hook was written: core.hooksPath names "+p.hooks+", which other repositories may share. Add the gate to a hook there yourself.")
		}
	}
	if extras.Workflow {
		add(p.root, workflowPath, "workflow.yml", 0o644)
	}
	if extras.Containerfile {
		p.Containerfile = containerfilePath
		add(p.root, containerfilePath, "Containerfile", 0o644)
		if p.Has(config.RepoPath) && p.settings.Containerfile != containerfilePath {
			advice = append(advice, fmt.Sprintf("Set \"containerfile: %s\" in %s.", containerfilePath, config.RepoPath))
		}
	}
	add(p.root, config.RepoPath, "ralph.yml", 0o644)
	return files, advice, err
}

// file is one to create, by its name within a folder that no link may lead out of.
type file struct {
	within, name string
	text         []byte
	mode         fs.FileMode
}

// create returns [fs.ErrExist] if anything has the file's name, even a dangling link.
func (f file) create() error {
	root, err := os.OpenRoot(f.within)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(f.name), 0o755); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s is not a folder; move it away", filepath.Dir(f.name))
	} else if err != nil {
		return err
	}
	out, err := root.OpenFile(f.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.mode)
	if err != nil {
		return err
	}
	_, err = out.Write(f.text)
	if err = errors.Join(err, out.Close()); err != nil {
		// Half a file would be kept by the next try.
		return errors.Join(err, root.Remove(f.name))
	}
	return nil
}

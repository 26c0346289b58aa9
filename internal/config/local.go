package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Flags are the flags of ralph run that set something. An empty one was not given.
type Flags struct {
	// Agent is the only agent to use, in every role.
	Agent string
	// Model replaces the model of the first agent in use, in every role.
	Model         string
	Gate          []string
	Sandbox       string
	MaxIterations *int
}

// UserFile returns the server's file for a person who gave no --config: the one
// that RALPH_CONFIG names, or ralph/config.yml in their configuration folder if
// it exists, or none.
func UserFile(getenv func(string) string) string {
	if path := getenv("RALPH_CONFIG"); path != "" {
		return path
	}
	folder := userFolder(getenv, "XDG_CONFIG_HOME", ".config")
	path := filepath.Join(folder, "config.yml")
	if _, err := os.Stat(path); folder == "" || errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	return path
}

// Local returns the settings for ralph run: s, under the checkout's [RepoPath]
// and [LocalPath], then RALPH_* variables, then flags. Fill in s.Agents first.
//
// Variables and flags are the user's own words, so they may pass a ceiling and
// set what reaches the host. [LocalPath] may not. A clone or an archive can bring
// one, directly or behind a link or a submodule, and nothing tells it reliably
// from the user's. Their settings for the host belong in [UserFile].
func (s Server) Local(checkout string, getenv func(string) string, flags Flags) (Server, error) {
	d := newDecoder()
	layers, err := d.readCheckout(checkout, RepoPath, LocalPath)
	if err != nil {
		return Server{}, err
	}
	s.Repo = d.layer(s, layers)

	d.override(&s, overridesFromEnv(getenv))
	d.override(&s, flags.overrides())
	if model := cmp.Or(flags.Model, getenv("RALPH_MODEL")); model != "" {
		d.chooseModel(&s, model)
	}
	d.checkChoices(s)
	if err := d.problems.err(); err != nil {
		return Server{}, err
	}
	return s, nil
}

// Shared returns the settings that a checkout's [RepoPath] gives everyone.
func (s Server) Shared(checkout string) (Repo, error) {
	d := newDecoder()
	layers, err := d.readCheckout(checkout, RepoPath)
	if err = cmp.Or(err, d.problems.err()); err != nil {
		return Repo{}, err
	}
	return s.Resolve(layers...)
}

func (d *decoder) readCheckout(checkout string, names ...string) ([]File, error) {
	var layers []File
	for _, name := range names {
		data, err := readFile(filepath.Join(checkout, name))
		if errors.Is(err, fs.ErrNotExist) {
			misspelt := strings.TrimSuffix(name, ".yml") + ".yaml"
			if _, err := os.Stat(filepath.Join(checkout, misspelt)); err == nil {
				d.report(place{source: misspelt}, "", fault{"Ralph does not read a file of this name", "rename it to " + name})
			}
		} else if err != nil {
			return nil, fmt.Errorf("reading the checkout's settings: %w", err)
		}
		layers = append(layers, File{name, data})
	}
	return layers, nil
}

// override is a value from outside any file.
type override struct {
	source, key string
	values      []string
}

// onlyAgent is the key of an override that is use, and each role's agent too.
const onlyAgent = "agent"

// overridesFromEnv reads a variable for each key that holds a value or a list of
// them, such as RALPH_LIMITS_USD, and then those named after flags.
func overridesFromEnv(getenv func(string) string) []override {
	var overrides []override
	add := func(variable, key string, isList bool) {
		text := getenv(variable)
		if text == "" {
			return
		}
		values := []string{text}
		if isList {
			values = strings.Split(text, ",")
			for i := range values {
				values[i] = strings.TrimSpace(values[i])
			}
		}
		overrides = append(overrides, override{variable, key, values})
	}
	for _, s := range root(&Server{}).leaves() {
		_, isList := s.value.Interface().([]string)
		if kind := s.value.Kind(); isList || kind != reflect.Slice && kind != reflect.Map {
			variable := "RALPH_" + strings.ToUpper(strings.ReplaceAll(s.key, ".", "_"))
			add(variable, s.key, isList && s.tag.Get("form") != shellForm)
		}
	}
	add("RALPH_AGENT", onlyAgent, false)
	add("RALPH_MAX_ITERATIONS", "limits.iterations", false)
	return overrides
}

func (f Flags) overrides() []override {
	var overrides []override
	if f.Agent != "" {
		overrides = append(overrides, override{"--agent", onlyAgent, []string{f.Agent}})
	}
	if len(f.Gate) > 0 {
		overrides = append(overrides, override{"--gate", "gate", f.Gate})
	}
	if f.Sandbox != "" {
		overrides = append(overrides, override{"--sandbox", "sandbox", []string{f.Sandbox}})
	}
	if f.MaxIterations != nil {
		overrides = append(overrides, override{"--max-iterations", "limits.iterations", []string{strconv.Itoa(*f.MaxIterations)}})
	}
	return overrides
}

// override decodes each value as if a file had held it, under the same checks.
func (d *decoder) override(s *Server, overrides []override) {
	leaves := root(s).leaves()
	for _, o := range overrides {
		if o.key == onlyAgent {
			o.key = "use"
			agent, _ := s.Agent(o.values[0])
			for _, role := range s.Roles.all() {
				role.Agent = ""
				if !agent.Allows(role.Model) {
					role.Model = ""
				}
			}
		}
		target := leaves[slices.IndexFunc(leaves, func(s setting) bool { return s.key == o.key })]
		node := &yaml.Node{Kind: yaml.SequenceNode}
		for _, value := range o.values {
			node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value})
		}
		if target.value.Kind() != reflect.Slice {
			node = node.Content[0]
		}
		d.source, d.expanded = o.source, 0
		d.decode(node, target)
	}
}

// chooseModel needs no leave from the agent's models: the user wrote those too.
func (d *decoder) chooseModel(s *Server, model string) {
	if f := forms["model"].check(model); f != nil {
		d.report(place{source: "--model or RALPH_MODEL"}, "", *f)
		return
	}
	first := slices.IndexFunc(s.Agents, func(a Agent) bool { return len(s.Use) == 0 || a.Name == s.Use[0] })
	if first < 0 {
		return
	}
	s.Agents = slices.Clone(s.Agents)
	agent := &s.Agents[first]
	agent.Models, agent.Model, agent.Stronger = agent.allowed(), model, ""
	for _, role := range s.Roles.all() {
		role.Agent, role.Model = "", ""
	}
}

func (r *Roles) all() []*Role {
	return []*Role{&r.Implement, &r.Fix, &r.Plan, &r.Review, &r.Replan, &r.Curate}
}

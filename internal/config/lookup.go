package config

import (
	"maps"
	"slices"
	"strings"
)

// Agent returns the agent of that name.
func (s Server) Agent(name string) (Agent, bool) {
	i := slices.IndexFunc(s.Agents, func(a Agent) bool { return a.Name == name })
	if i < 0 {
		return Agent{}, false
	}
	return s.Agents[i], true
}

// Price returns the model's price, from the entry that names it most closely.
func (s Server) Price(model string) (Price, bool) { return closest(s.Prices, model) }

// Provision returns what is given to the repository owner/name, from the entry
// that names it most closely. With no entry it is empty.
func (s Server) Provision(fullName string) Provision {
	provision, _ := closest(s.Repositories, fullName)
	return provision
}

// WorksFor reports whether Ralph serves the user or organisation.
func (s Server) WorksFor(account string) bool {
	return len(s.Accounts) == 0 ||
		slices.ContainsFunc(s.Accounts, func(a string) bool { return strings.EqualFold(a, account) })
}

// For returns the choices for the role of that name. A chore has none.
func (r Roles) For(name string) Role {
	return map[string]Role{
		"implement": r.Implement, "fix": r.Fix, "plan": r.Plan,
		"review": r.Review, "replan": r.Replan, "curate": r.Curate,
	}[name]
}

// Ignores reports whether the check of that name is to be disregarded.
func (c Checks) Ignores(name string) bool { return matchesAny(c.Ignore, name) }

// Allows reports whether the agent may be run with the model. No model at all
// means the agent's own, which it may.
func (a Agent) Allows(model string) bool { return model == "" || matchesAny(a.allowed(), model) }

func (a Agent) allowed() []string {
	models := append([]string{a.Model, a.Stronger}, a.Models...)
	return slices.DeleteFunc(models, func(model string) bool { return model == "" })
}

// closest prefers the name itself, and then the pattern that spells out most of it.
func closest[T any](table map[string]T, name string) (value T, found bool) {
	best := -1
	for _, pattern := range slices.Sorted(maps.Keys(table)) {
		if strings.EqualFold(pattern, name) {
			return table[pattern], true
		}
		if spelt := len(pattern) - strings.Count(pattern, "*"); spelt > best && wildcard(pattern, name) {
			value, found, best = table[pattern], true, spelt
		}
	}
	return value, found
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return wildcard(pattern, name) })
}

// wildcard matches in any letter case, with * for any text. A glob would not do:
// names of checks and models are full of slashes and brackets.
func wildcard(pattern, name string) bool {
	parts := strings.Split(strings.ToLower(pattern), "*")
	rest, ok := strings.CutPrefix(strings.ToLower(name), parts[0])
	last := len(parts) - 1
	if last == 0 {
		return ok && rest == ""
	}
	for i := 1; ok && i < last; i++ {
		_, rest, ok = strings.Cut(rest, parts[i])
	}
	return ok && strings.HasSuffix(rest, parts[last])
}

package config_test

import (
	"testing"

	"ralph/internal/config"
)

func TestLookups(t *testing.T) {
	s := server(t, twoAgents+`
accounts: [Acme]
prices: {"*": {input: 1}, "claude-*": {input: 2}, "claude-*-4-5": {input: 3}, claude-x: {input: 4}}
repositories: {acme/*: {env: {A: all}}, Acme/Shop: {env: {A: shop}}}
checks: {ignore: ["codecov/*", "test (*, [arm])"]}
roles: {fix: {model: haiku}}
`)
	for model, want := range map[string]float64{"gpt": 1, "claude-opus": 2, "claude-sonnet-4-5": 3, "claude-x": 4, "claude-4-5": 2} {
		price, _ := s.Price(model)
		same(t, price.Input, want)
	}
	_, priced := config.Defaults().Price("gpt")
	same(t, priced, false)

	for name, want := range map[string]string{"acme/shop": "shop", "acme/blog": "all", "acme-evil/shop": ""} {
		same(t, s.Provision(name).Env["A"], want)
	}
	for name, want := range map[string]bool{"codecov/patch/x": true, "Test (1.26, [arm])": true, "test (1.26, a)": false, "codecov": false} {
		same(t, s.Checks.Ignores(name), want)
	}

	claude, found := s.Agent("claude")
	_, other := s.Agent("other")
	same(t, []bool{found, other}, []bool{true, false})
	for model, want := range map[string]bool{"": true, "sonnet": true, "haiku": true, "opus": true, "opus-x": false} {
		same(t, claude.Allows(model), want)
	}

	same(t, []string{s.Roles.For("fix").Model, s.Roles.For("preflight").Model}, []string{"haiku", ""})
	same(t, []bool{s.WorksFor("acme"), s.WorksFor("other"), config.Defaults().WorksFor("other")}, []bool{true, false, true})
}

func TestMacOSLooksForAContainerEngineByDefault(t *testing.T) {
	same(t, config.DefaultSandbox("darwin"), config.Podman)
	same(t, config.DefaultSandbox("linux"), config.Bwrap)
}

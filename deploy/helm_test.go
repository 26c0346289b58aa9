package deploy_test

import (
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"ralph/internal/config"
	"ralph/internal/need"
)

var required = []string{
	"helm/ralph", "--kube-version", "1.33.0",
	"--set", "image.repository=registry.example.com/ralph,image.tag=1,appSecret=app",
}

type manifest struct {
	Kind     string
	Metadata struct{ Name string }
	Data     map[string]string
	Spec     struct {
		Template struct{ Spec pod }
	}
}

type pod struct {
	HostUsers bool `yaml:"hostUsers"`
	Security  struct {
		User    int                   `yaml:"runAsUser"`
		Seccomp struct{ Type string } `yaml:"seccompProfile"`
	} `yaml:"securityContext"`
	Containers []struct {
		Image   string
		Args    []string
		Env     []variable
		EnvFrom []yaml.Node `yaml:"envFrom"`
	}
}

type variable struct {
	Name, Value string
	From        struct {
		Secret struct{ Optional bool } `yaml:"secretKeyRef"`
	} `yaml:"valueFrom"`
}

// optional names the keys that the pod can start without.
func (p pod) optional() (names []string) {
	for _, v := range p.Containers[0].Env {
		if v.From.Secret.Optional {
			names = append(names, v.Name)
		}
	}
	return names
}

func render(t *testing.T, values string) map[string]manifest {
	t.Helper()
	helm, args := need.Program(t, "helm"), append(slices.Clone(required), "--values", write(t, t.TempDir(), "values.yaml", values))
	run(t, ".", helm, append([]string{"lint", "--strict"}, args...)...)

	manifests := map[string]manifest{}
	for document := range strings.SplitSeq(run(t, ".", helm, append([]string{"template", "ralph"}, args...)...), "\n---\n") {
		var m manifest
		must(t, yaml.Unmarshal([]byte(document), &m))
		manifests[m.Kind+"/"+m.Metadata.Name] = m
	}
	return manifests
}

func TestChartSeparatesWebFromWorkers(t *testing.T) {
	manifests := render(t, "modelSecret: keys\npublicURL: https://ralph.example.com")
	for role, want := range map[string]struct {
		seccomp   string
		hostUsers bool
		modelKeys int
	}{"web": {"RuntimeDefault", true, 0}, "worker": {"Unconfined", false, 1}} {
		pod := manifests["Deployment/ralph-"+role].Spec.Template.Spec
		same(t, pod.Containers[0].Image, "registry.example.com/ralph:1")
		same(t, pod.Containers[0].Args, []string{"serve", "--config", "/etc/ralph/server.yml", "--role", role})
		same(t, len(pod.Containers[0].EnvFrom), want.modelKeys)
		same(t, pod.Security.Seccomp.Type, want.seccomp)
		same(t, pod.Security.User, 10001)
		same(t, pod.HostUsers, want.hostUsers)
		same(t, pod.optional(), nil)
	}
	same(t, manifests["Ingress/ralph"].Kind, "")
}

func TestWorkersPollWithNoPublicAddress(t *testing.T) {
	pod := render(t, "{}")["Deployment/ralph-worker"].Spec.Template.Spec
	args := pod.Containers[0].Args
	same(t, args[len(args)-1], "--poll")
	same(t, pod.optional(), []string{"RALPH_WEBHOOK_SECRET"})
}

func TestRalphAcceptsWhatTheChartGivesIt(t *testing.T) {
	manifests := render(t, `
githubURL: https://github.example.com
ingress: {host: ralph.example.com, className: nginx, tlsSecret: tls, annotations: {a: b}}
worker: {podAnnotations: {a: b}, nodeSelector: {pool: agents}}
config: {daily: {tokens: 250000000}, proof: "off"}
`)
	same(t, manifests["Ingress/ralph"].Kind, "Ingress")

	server, err := config.LoadServer(write(t, t.TempDir(), "server.yml", manifests["ConfigMap/ralph"].Data["server.yml"]))
	must(t, err)
	same(t, server.Daily.Tokens, 250_000_000)
	same(t, server.Agents[0].Kind, config.Claude)

	variables := map[string]string{"RALPH_DATA_DIR": "/set/by/the/image"}
	for _, v := range manifests["Deployment/ralph-web"].Spec.Template.Spec.Containers[0].Env {
		variables[v.Name] = v.Value
	}
	env, err := config.LoadEnv(func(name string) string { return variables[name] })
	must(t, err)
	same(t, []string{env.PublicURL, env.GitHubURL}, []string{"https://ralph.example.com", "https://github.example.com"})
}

func TestChartNamesAMissingValue(t *testing.T) {
	for _, value := range []string{"appSecret", "image.repository", "image.tag"} {
		out, _ := try(t, ".", need.Program(t, "helm"), slices.Concat([]string{"template"}, required, []string{"--set", value + "="})...)
		mentions(t, out, "set "+value)
	}
}

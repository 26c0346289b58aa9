package config

import (
	"cmp"
	"fmt"
	"slices"
)

// LoadServer reads the server's file over [Defaults], which an empty path
// returns as they are. If the file names no agents, it is for the caller to
// fill in those it finds. What is wrong inside the file comes as [Problems].
func LoadServer(path string) (Server, error) {
	server := Defaults()
	if path == "" {
		return server, nil
	}
	data, err := readFile(path)
	if err != nil {
		return Server{}, fmt.Errorf("reading the server's file: %w; check the path given with --config", err)
	}
	d := newDecoder()
	d.file(File{path, data}, root(&server))
	d.checkAgents(server.Agents)
	d.checkPauses(server.Timing)
	d.checkChoices(server)
	if err := d.problems.err(); err != nil {
		return Server{}, err
	}

	limits := root(&server.Limits).members()
	for i, ceiling := range root(&server.Ceilings).members() {
		if _, written := d.places["limits."+ceiling.key]; written {
			ceiling.value.Set(limits[i].value)
		}
	}
	return server, nil
}

// Resolve returns a repository's settings: the server's, under the given files,
// lowest first. A limit past its ceiling is lowered to it. An error is [Problems].
func (s Server) Resolve(layers ...File) (Repo, error) {
	d := newDecoder()
	s.Repo = d.layer(s, layers)
	d.checkChoices(s)
	if err := d.problems.err(); err != nil {
		return Repo{}, err
	}
	return s.Repo, nil
}

func (d *decoder) layer(server Server, layers []File) Repo {
	repo := server.clone()
	for _, layer := range layers {
		d.file(layer, root(&repo))
	}
	ceilings := root(&server.Ceilings).members()
	for i, limit := range root(&repo.Limits).members() {
		value, _ := limit.number()
		// A limit of zero is none, and so the highest of all.
		if ceiling, _ := ceilings[i].number(); ceiling > 0 && (value > ceiling || value == 0) {
			limit.value.Set(ceilings[i].value)
		}
	}
	return repo
}

// blame reports a fault that shows only when keys are read together. A key that
// this decoder did not see was set by the server's file.
func (d *decoder) blame(key string, f fault) {
	d.report(cmp.Or(d.places[key], place{source: "the server's file"}), key, f)
}

// checkAgents also gives each agent its default name.
func (d *decoder) checkAgents(agents []Agent) {
	for i := range agents {
		agent, key := &agents[i], fmt.Sprintf("agents[%d]", i)
		agent.Name = cmp.Or(agent.Name, string(agent.Kind))
		if _, sound := d.places[key]; !sound || agent.Name == "" {
			continue
		}
		if slices.ContainsFunc(agents[:i], func(other Agent) bool { return other.Name == agent.Name }) {
			d.blame(key, fault{"an earlier agent is also called " + quote(agent.Name), "give each a name of its own"})
		}
		if agent.Kind == Command && (len(agent.Command) == 0 || agent.Command[0] == "") {
			d.blame(key, fault{"an agent of this kind needs a program", "add one, such as command: [my-agent, --flag]"})
		}
	}
}

func (d *decoder) checkPauses(timing Timing) {
	_, hasMin := d.places["timing.pause_min"]
	_, hasMax := d.places["timing.pause_max"]
	if hasMin && hasMax && timing.PauseMin.Duration > timing.PauseMax.Duration {
		d.blame("timing.pause_min", fault{"it is longer than pause_max", "use " + timing.PauseMax.String() + " or less"})
	}
}

// checkChoices holds use and roles to the server's agents, once those are known.
func (d *decoder) checkChoices(s Server) {
	var known []string
	for _, agent := range s.Agents {
		if agent.Name != "" && !slices.Contains(known, agent.Name) {
			known = append(known, agent.Name)
		}
	}
	if len(known) == 0 {
		return
	}
	exists := func(key, name string) {
		if name != "" && !slices.Contains(known, name) {
			d.blame(key, fault{"the server has no agent called " + quote(name), suggest(name, known)})
		}
	}
	for i, name := range s.Use {
		exists(fmt.Sprintf("use[%d]", i), name)
	}
	for _, name := range namesOf(root(&s.Roles).members()) {
		role := s.Roles.For(name)
		exists("roles."+name+".agent", role.Agent)
		if f := s.checkModel(role); f != nil {
			d.blame("roles."+name+".model", *f)
		}
	}
}

// checkModel wants the role's agent to allow its model, or else any agent in use.
func (s Server) checkModel(role Role) *fault {
	use := s.Use
	if role.Agent != "" {
		use = []string{role.Agent}
	}
	var agents, models []string
	for _, agent := range s.Agents {
		if len(use) > 0 && !slices.Contains(use, agent.Name) {
			continue
		}
		if agent.Allows(role.Model) {
			return nil
		}
		agents, models = append(agents, agent.Name), append(models, agent.allowed()...)
	}
	if len(agents) == 0 {
		return nil // the agent's name is what is wrong
	}
	remedy := "add it to the agent's models in the server's file"
	if near := nearest(role.Model, models); near != "" {
		remedy = suggest(role.Model, models)
	} else if len(models) > 0 {
		remedy = "use " + either(models) + ", or " + remedy
	}
	return &fault{quote(role.Model) + " is not among the models of " + either(agents), remedy}
}

package backlog

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"ralph/internal/iteration"
)

// The words of a prd.json, in plain form. Each tool has its own.
var (
	listNames       = []string{"userstories", "stories", "tasks", "features"}
	passesNames     = []string{"passes", "done", "completed"}
	rarePassesNames = []string{"isdone", "iscomplete", "iscompleted"}
	needsNames      = []string{"dependson", "dependencies", "blockedby"}
	criteriaNames   = []string{"acceptancecriteria", "acceptance", "criteria", "steps"}

	doneWords    = []string{"done", "completed", "complete", "passed", "passing", "closed", "finished"}
	droppedWords = []string{"skipped", "cancelled", "canceled", "wontfix", "wontdo", "deferred"}
	priorities   = map[string]float64{
		"critical": 0, "urgent": 0, "highest": 0, "blocker": 0,
		"high": 1, "must": 1, "musthave": 1,
		"medium": 2, "normal": 2, "should": 2, "shouldhave": 2,
		"low": 3, "could": 3, "couldhave": 3, "lowest": 4,
	}
)

// prd is a JSON backlog.
type prd struct {
	Backlog
	*source
	stories *value
	// doneWord is the status that this file gives a finished story, as JSON.
	doneWord string
	keys     repeats
	// dropped holds the keys of the stories that are left out.
	dropped map[string]bool
}

func parsePRD(s *source) (prd, error) {
	root, err := parseJSON(s)
	if err != nil {
		return prd{}, err
	}
	p := prd{source: s, stories: storiesOf(root), doneWord: `"done"`, keys: repeats{}, dropped: map[string]bool{}}
	p.Backlog = Backlog{
		Format:     PRD,
		Title:      root.text("title", "name", "project"),
		Goal:       root.text("description", "goal", "overview"),
		BranchName: root.text("branchname"),
	}
	for _, text := range root.get("acceptancecriteria", "exitcriteria", "successcriteria").texts("text", "description") {
		p.addCriterion(text)
	}
	if command := root.text("verifycommand"); command != "" {
		p.addCriterion("`" + command + "` passes")
		p.Criteria[len(p.Criteria)-1].Command = command
	}
	for _, story := range p.stories.children {
		if slices.Contains(doneWords, plain(story.text("status"))) {
			status := story.get("status")
			p.doneWord = s.text[status.from:status.to]
		}
	}
	for i, story := range p.stories.children {
		if err := p.addStory(i, story); err != nil {
			return prd{}, err
		}
	}
	if len(p.Tasks) == 0 {
		p.Warnings = append(p.Warnings, Warning{Kind: NoTasks,
			Text: `there are no tasks; list them under "userStories", "stories", "tasks" or "features"`})
	}
	return p, p.checkDependencies()
}

func storiesOf(root *value) *value {
	if root.open == '[' {
		return root
	}
	for _, name := range listNames {
		if list := root.get(name); list != nil && list.open == '[' && len(list.children) > 0 {
			return list
		}
	}
	return &value{}
}

func (p *prd) addStory(i int, story *value) error {
	line := p.line(story.from)
	words := story.text("title", "name", "description", "story", "task")
	if words == "" {
		return p.errorf(line, `this story has no title; write it as {"title": "...", "passes": false}`)
	}
	t, id := readTitle(words), story.text("id")
	task := iteration.Task{
		ID: cmp.Or(id, fmt.Sprintf("t%d", i+1)), Key: idKey(id),
		Title: cmp.Or(t.text, words), Human: t.human, Model: t.model,
		Criteria: story.get(criteriaNames...).texts("text", "description", "title"),
	}
	if id == "" {
		task.Key = p.keys.key("", task.Title)
	}
	for _, name := range []string{"description", "details", "notes"} {
		if text := story.text(name); text != "" && text != words {
			task.Detail = strings.TrimSpace(task.Detail + "\n\n" + text)
		}
	}
	at := place{line: line, rank: rank(story.text("priority")), needs: story.get(needsNames...).texts("id")}
	if priority := story.text("priority"); priority != "" && math.IsInf(at.rank, 1) {
		p.Warnings = append(p.Warnings, Warning{Unread, line,
			fmt.Sprintf("%s comes last, because its priority %.20q is no number and not high, medium or low", task.ID, priority)})
	}
	var err error
	if task.Done, at.tick, err = p.state(story); err != nil {
		return err
	}
	if slices.Contains(droppedWords, plain(story.text("status"))) && story.get(passesNames...) == nil ||
		story.text("skip", "skipped") == "true" && !task.Done {
		p.dropped[task.Key] = true
		p.LeftOut = append(p.LeftOut, LeftOut{task.Title, "marked as skipped"})
		return nil
	}
	return p.add(p.source, task, at)
}

// state returns whether a story is done, and the edit that would make it so.
func (p *prd) state(story *value) (done bool, tick edit, err error) {
	passes, status := story.get(passesNames...), story.get("status")
	if passes == nil && status == nil {
		passes = story.get(rarePassesNames...)
	}
	if passes != nil {
		tick = edit{passes.from, passes.to, "true"}
		switch word := plain(passes.scalar); {
		case word == "true" || word == "yes" || word == "1":
			return true, tick, nil
		case passes.open == 0 && slices.Contains([]string{"false", "no", "0", ""}, word):
			return false, tick, nil
		}
		return false, tick, p.errorf(p.line(passes.from), "%q must be true or false", passes.name)
	}
	if status != nil {
		return slices.Contains(doneWords, plain(status.scalar)), edit{status.from, status.to, p.doneWord}, nil
	}
	last := story.children[len(story.children)-1]
	return false, insert(last.to, ","+p.spaceBefore(last.nameAt)+`"passes": true`), nil
}

// spaceBefore returns the white space that ends at a position.
func (s *source) spaceBefore(at int) string {
	return s.text[len(strings.TrimRight(s.text[:at], " \t\n")):at]
}

// rank reads a number, "P1" or a word. Anything else comes last.
func rank(priority string) float64 {
	if n, ok := priorities[plain(priority)]; ok {
		return n
	}
	if n, err := strconv.ParseFloat(strings.TrimLeft(priority, "pP"), 64); err == nil && !math.IsNaN(n) {
		return n
	}
	return math.Inf(1)
}

func (p *prd) checkDependencies() error {
	ids := map[string]string{}
	for _, t := range p.Tasks {
		ids[t.Key] = t.ID
	}
	var (
		trail   []string
		entered = map[string]int{} // the place in trail, from 1
		cleared = map[string]bool{}
		visit   func(key string) error
	)
	visit = func(key string) error {
		at := p.places[key]
		if cleared[key] {
			return nil
		}
		trail = append(trail, ids[key])
		if n := entered[key]; n > 0 {
			return p.errorf(at.line, "the dependencies go in a circle (%s); remove one", strings.Join(trail[n-1:], " needs "))
		}
		entered[key] = len(trail)
		for _, need := range at.needs {
			if _, known := ids[idKey(need)]; !known && !p.dropped[idKey(need)] {
				return p.errorf(at.line, "%s depends on %s, which is no story's id; correct or remove it", ids[key], need)
			}
			if err := visit(idKey(need)); err != nil {
				return err
			}
		}
		trail, cleared[key] = trail[:len(trail)-1], true
		return nil
	}
	for _, t := range p.Tasks {
		if err := visit(t.Key); err != nil {
			return err
		}
	}
	return nil
}

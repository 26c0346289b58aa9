package loop

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ralph/internal/iteration"
)

// FindingState is where a finding stands.
type FindingState string

// The states of a finding.
const (
	Open     FindingState = "open"
	Fixed    FindingState = "fixed"    // a fix is pushed; its source has not confirmed it
	Answered FindingState = "answered" // a writer has yet to accept the answer
	Waived   FindingState = "waived"   // a writer accepted the answer
	Gone     FindingState = "gone"     // its source no longer has it
)

// Sighting is a finding as its source shows it now.
type Sighting struct {
	iteration.Finding
	// Key identifies it at its source: a thread's id, a check's name.
	Key string `json:"key"`
	// Version changes when the source has something new to say, which opens the
	// finding again.
	Version string `json:"version,omitempty"`
	// Machine marks the word of a model or a bot, whose reviews count as rounds.
	Machine bool `json:"machine,omitempty"`
}

// Finding is a sighting and what has been done about it.
type Finding struct {
	Sighting
	State   FindingState      `json:"state"`
	Outcome iteration.Outcome `json:"outcome,omitempty"`
	Reply   string            `json:"reply,omitempty"`
	Commit  string            `json:"commit,omitempty"`
	// Fixes counts the fixes pushed since a person last looked.
	Fixes int `json:"fixes,omitempty"`
}

// Sight tells the ledger all the findings that a source has now.
func (l *Ledger) Sight(source iteration.Source, sightings []Sighting) {
	known := map[string]*Finding{}
	midRound := false
	for _, f := range l.Findings {
		if f.Source == source {
			known[f.Key] = f
		}
		midRound = midRound || f.Machine && f.State == Open
	}
	newRound := false
	for _, s := range sightings {
		s.Source = source
		switch f := known[s.Key]; {
		case f == nil:
			l.addFinding(s)
		case f.Version != s.Version || f.State == Gone:
			s.ID = f.ID
			*f = Finding{Sighting: s, State: Open, Fixes: f.Fixes}
		default:
			if f.State == Open && s.Body != "" {
				s.ID = f.ID
				f.Sighting = s
			}
			s.Machine = false
		}
		newRound = newRound || s.Machine
		delete(known, s.Key)
	}
	for _, f := range known {
		f.Close()
	}
	if newRound && !midRound {
		l.Breaker.Rounds++
	}
}

// Close records that the finding's source no longer has it.
func (f *Finding) Close() { f.State, f.Hunk = Gone, "" }

// Headline names a finding in a line.
func (f *Finding) Headline() string {
	line, _, _ := strings.Cut(strings.TrimSpace(f.Body), "\n")
	line = shorten(line, 120)
	switch {
	case f.Line > 0:
		return fmt.Sprintf("%s:%d: %s", f.Path, f.Line, line)
	case f.Path != "":
		return f.Path + ": " + line
	}
	return line
}

// Finding returns the finding with a key, or nil.
func (l *Ledger) Finding(source iteration.Source, key string) *Finding {
	return first(l.Findings, func(f *Finding) bool { return f.Source == source && f.Key == key })
}

func (l *Ledger) addFinding(s Sighting) *Finding {
	s.ID = "f" + strconv.Itoa(len(l.Findings)+1)
	f := &Finding{Sighting: s, State: Open}
	l.Findings = append(l.Findings, f)
	return f
}

func (l *Ledger) findingByID(id string) *Finding {
	return first(l.Findings, func(f *Finding) bool { return f.ID == id })
}

func (l *Ledger) findings(state FindingState) []*Finding {
	return slices.DeleteFunc(slices.Clone(l.Findings), func(f *Finding) bool { return f.State != state })
}

func (l *Ledger) forgetFixes() {
	for _, f := range l.Findings {
		f.Fixes = 0
	}
}

func first(findings []*Finding, match func(*Finding) bool) *Finding {
	if i := slices.IndexFunc(findings, match); i >= 0 {
		return findings[i]
	}
	return nil
}

// maxFindingBytes bounds the findings in one prompt.
const maxFindingBytes = 200 << 10

// batch returns the findings for one iteration: a conflict on its own, since
// its commit is a merge, or else as many as fit.
func batch(open []*Finding) []iteration.Finding {
	if f := first(open, func(f *Finding) bool { return f.Source == iteration.Conflict }); f != nil {
		return []iteration.Finding{f.Finding}
	}
	var taken []iteration.Finding
	size := 0
	for _, f := range open {
		if size += len(f.Body) + len(f.Hunk); size > maxFindingBytes && len(taken) > 0 {
			break
		}
		taken = append(taken, f.Finding)
	}
	return taken
}

package backlog

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var numberedID = regexp.MustCompile(`^(.*?)(\d{1,9})$`)

// appendStories is [Append] for a prd.json. A new story is laid out like the last
// one, and has no priority, so it comes after all that do.
func appendStories(file string, src []byte, titles []string) ([]byte, error) {
	s, err := decode(file, src)
	if err != nil {
		return nil, err
	}
	p, err := parsePRD(s)
	fresh := p.discovered(titles)
	if err != nil || len(fresh) == 0 {
		return src, err
	}
	if len(p.stories.children) == 0 {
		return nil, errors.New("it has no list of stories")
	}
	last := p.stories.children[len(p.stories.children)-1]
	outer, inner, closing := s.spaceBefore(last.from), s.spaceBefore(last.children[0].nameAt), s.spaceBefore(last.to-1)
	state := `"passes": false`
	if last.get(passesNames...) == nil && last.get("status") != nil {
		state = `"status": "pending"`
	}
	var text strings.Builder
	id := last.text("id")
	for _, t := range fresh {
		members := []string{`"title": ` + quote(t.String()), state}
		if id != "" {
			id = p.idAfter(id)
			members = slices.Insert(members, 0, `"id": `+quote(id))
		}
		text.WriteString("," + outer + "{" + inner + strings.Join(members, ","+inner) + closing + "}")
	}
	return s.apply(insert(last.to, text.String())), nil
}

// idAfter counts on from an id to the first that no story has.
func (p *prd) idAfter(id string) string {
	for {
		if m := numberedID.FindStringSubmatch(id); m != nil {
			n, _ := strconv.Atoi(m[2])
			id = fmt.Sprintf("%s%0*d", m[1], len(m[2]), n+1)
		} else {
			id = "ralph-1"
		}
		if _, used := p.places[idKey(id)]; !used && !p.dropped[idKey(id)] {
			return id
		}
	}
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}

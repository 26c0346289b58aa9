package ghsim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	defaultPerPage = 30
	maxPerPage     = 100
)

func (c *call) perPage() int {
	if n, _ := strconv.Atoi(c.query("per_page")); n > 0 {
		return min(n, maxPerPage)
	}
	return defaultPerPage
}

// link is an entry of a Link header: this request with one parameter changed.
func (c *call) link(relation, name string, value any) string {
	query := c.request.URL.Query()
	query.Set(name, fmt.Sprint(value))
	return fmt.Sprintf(`<%s%s?%s>; rel=%q`, c.url, c.request.URL.EscapedPath(), query.Encode(), relation)
}

// page renders the page that was asked for, and links the others.
func page[T any](c *call, items []T, render func(T) object) []object {
	size := c.perPage()
	last := max(1, (len(items)+size-1)/size)
	number, _ := strconv.Atoi(c.query("page"))
	number = min(max(number, 1), last+1)
	var links []string
	if number > 1 {
		links = append(links, c.link("prev", "page", number-1), c.link("first", "page", 1))
	}
	if number < last {
		links = append(links, c.link("next", "page", number+1), c.link("last", "page", last))
	}
	if links != nil {
		c.header.Set("Link", strings.Join(links, ", "))
	}
	return mapped(items[min((number-1)*size, len(items)):min(number*size, len(items))], render)
}

type timestamps struct{ created, updated time.Time }

func (t timestamps) times() timestamps { return t }

func (s *Sim) stamp() timestamps { return timestamps{s.now(), s.now()} }

// arranged applies since, sort and direction to items that are oldest first.
func arranged[T interface{ times() timestamps }](c *call, items []T, direction string) ([]T, error) {
	since, err := c.since()
	items = filtered(items, func(item T) bool { return !item.times().updated.Before(since) })
	if c.query("sort") == "updated" {
		slices.SortStableFunc(items, func(a, b T) int { return a.times().updated.Compare(b.times().updated) })
	}
	if cmp.Or(c.query("direction"), direction) == "desc" {
		slices.Reverse(items)
	}
	return items, err
}

func newestFirst[T any](items []T) []T {
	items = slices.Clone(items)
	slices.Reverse(items)
	return items
}

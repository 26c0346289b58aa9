package gh

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/google/go-github/v66/github"
	"github.com/shurcooL/githubv4"
)

// perPage is the most that either API gives at once.
const perPage = 100

// allPages gathers a REST listing. A full page is never taken for the last:
// it stays the same, and so comes from memory, when another is added after it.
func allPages[T any](fetch func(github.ListOptions) ([]T, *github.Response, error)) ([]T, error) {
	var all []T
	for page := 1; ; page++ {
		items, resp, err := fetch(github.ListOptions{Page: page, PerPage: perPage})
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
		if len(items) == 0 || (resp.NextPage == 0 && len(items) < perPage) {
			return all, nil
		}
	}
}

// variables are those of a GraphQL query, whose types githubv4 infers.
type variables = map[string]any

// connection is one page of a GraphQL list.
type connection[T any] struct {
	Nodes    []T
	PageInfo struct {
		HasNextPage bool
		EndCursor   githubv4.String
	}
}

// all returns the nodes of this page and of those after it.
func (c connection[T]) all(fetch func(after githubv4.String) (connection[T], error)) ([]T, error) {
	nodes := c.Nodes
	for c.PageInfo.HasNextPage {
		after := c.PageInfo.EndCursor
		var err error
		if c, err = fetch(after); err != nil {
			return nil, err
		}
		if c.PageInfo.HasNextPage && c.PageInfo.EndCursor == after {
			return nil, errors.New("GitHub sent the same page twice")
		}
		nodes = append(nodes, c.Nodes...)
	}
	return nodes, nil
}

// each converts every item of a list.
func each[From, To any](items []From, convert func(From) To) []To {
	var out []To
	for _, item := range items {
		out = append(out, convert(item))
	}
	return out
}

// get reads a route for which go-github's own types will not do.
func get[T any](ctx context.Context, c *github.Client, path string, into *T) (*github.Response, error) {
	req, err := c.NewRequest(http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	return c.Do(ctx, req, into)
}

// getAll is [get] for a listing.
func getAll[T any](ctx context.Context, c *github.Client, path string) ([]T, error) {
	return allPages(func(o github.ListOptions) ([]T, *github.Response, error) {
		var items []T
		resp, err := get(ctx, c, fmt.Sprintf("%s?page=%d&per_page=%d", path, o.Page, o.PerPage), &items)
		return items, resp, err
	})
}

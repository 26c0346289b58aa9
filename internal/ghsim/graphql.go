package ghsim

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"ralph/internal/ghsim/gql"
)

// A node is something that GraphQL can find by its id.
type node struct {
	repo   *repository
	value  any
	object func(*call) gql.Object
}

func (c *call) operation() (gql.Operation, map[string]any, error) {
	var in struct {
		Query, OperationName string
		Variables            map[string]any
	}
	if c.route.surface != surfaceGraphQL {
		return gql.Operation{}, nil, errNotFound
	}
	if err := c.decode(&in); err != nil {
		return gql.Operation{}, nil, err
	}
	op, err := gql.Parse(in.Query, in.OperationName)
	if err != nil {
		return op, nil, &gql.Error{Message: err.Error()}
	}
	return op, in.Variables, nil
}

func (c *call) graphQL() (any, error) {
	op, variables, err := c.operation()
	if err != nil {
		return nil, err
	}
	root := c.queryRoot()
	if op.IsMutation() {
		root = c.mutationRoot()
	}
	response := op.Run(root, variables)
	for _, f := range c.afterwards {
		f()
	}
	return response, nil
}

// graphError gives a refusal the type that GraphQL reports it as.
func graphError(err error) error {
	r, ok := errors.AsType[*refusal](err)
	if !ok {
		return err
	}
	kind := map[int]string{http.StatusForbidden: "FORBIDDEN", http.StatusNotFound: "NOT_FOUND"}[r.status]
	return &gql.Error{Type: cmp.Or(kind, "UNPROCESSABLE"), Message: r.Error()}
}

func unresolved(format string, args ...any) error {
	return graphError(refuse(404, "Could not resolve to "+format+".", args...))
}

// enter makes r the call's repository, if the caller can see it. A field is
// completed before the next is resolved, so one query may visit several.
func (c *call) enter(r *repository) bool {
	c.repo = r
	return r != nil && c.authorize(reads("metadata")) == nil
}

// guarded is a field that an App needs a permission to read.
func (c *call) guarded(permission string, resolve gql.Resolver) gql.Resolver {
	return func(args gql.Args) (any, error) {
		if err := c.authorize(reads(permission)); err != nil {
			return nil, graphError(err)
		}
		return resolve(args)
	}
}

func (c *call) node(id string) (node, error) {
	n := c.nodes[id]
	if !c.enter(n.repo) {
		return n, unresolved("a node with the global id of '%s'", id)
	}
	return n, nil
}

func (c *call) queryRoot() gql.Object {
	return gql.New("Query", gql.Fields{
		// The viewer is typed User, and so keeps its suffix, even when it is a bot.
		"viewer": gql.New("User", gql.Fields{"login": c.actor.login, "databaseId": c.actor.id, "id": c.actor.nodeID()}),
		"repository": gql.Resolver(func(args gql.Args) (any, error) {
			if !c.enter(c.repoAt(args.String("owner"), args.String("name"))) {
				return nil, unresolved("a Repository with the name '%s/%s'", args.String("owner"), args.String("name"))
			}
			return c.repoNode(), nil
		}),
		"node": gql.Resolver(func(args gql.Args) (any, error) {
			n, err := c.node(args.String("id"))
			if err != nil {
				return nil, err
			}
			return n.object(c), nil
		}),
	})
}

// mutation is a field that changes the node of type T that its input's key names.
func mutation[T any](c *call, key string, needs []string, change func(T, gql.Args) (gql.Fields, error)) gql.Resolver {
	return func(args gql.Args) (any, error) {
		input := args.Input("input")
		n, err := c.node(input.String(key))
		if err != nil {
			return nil, err
		}
		if i, ok := n.value.(*issue); ok && i.pull != nil {
			n.value = i.pull
		}
		target, ok := n.value.(T)
		if !ok {
			return nil, unresolved("a node of that type with the global id of '%s'", input.String(key))
		}
		for _, permission := range needs {
			if err := c.authorize(writes(RoleRead, permission)); err != nil {
				return nil, graphError(err)
			}
		}
		payload, err := change(target, input)
		if err != nil {
			return nil, graphError(err)
		}
		payload["clientMutationId"] = input["clientMutationId"]
		return gql.New("Payload", payload), nil
	}
}

func (c *call) mutationRoot() gql.Object {
	both := []string{"pull_requests", "contents"}
	resolve := func(resolved bool) gql.Resolver {
		return mutation(c, "threadId", both, func(t *thread, _ gql.Args) (gql.Fields, error) {
			err := c.setResolved(t, resolved)
			return gql.Fields{"thread": c.threadNode(t)}, err
		})
	}
	draft := func(draft bool) gql.Resolver {
		return mutation(c, "pullRequestId", both, func(p *pull, _ gql.Args) (gql.Fields, error) {
			err := c.setDraft(p, draft)
			return gql.Fields{"pullRequest": c.pullNode(p)}, err
		})
	}
	return gql.New("Mutation", gql.Fields{
		"resolveReviewThread":           resolve(true),
		"unresolveReviewThread":         resolve(false),
		"markPullRequestReadyForReview": draft(false),
		"convertPullRequestToDraft":     draft(true),
		"addPullRequestReviewThreadReply": mutation(c, "pullRequestReviewThreadId", both[:1], func(t *thread, input gql.Args) (gql.Fields, error) {
			m, err := c.commentAlone(t, input.String("body"))
			return gql.Fields{"comment": func() any { return c.lineCommentNode(m) }}, err
		}),
		"enqueuePullRequest": mutation(c, "pullRequestId", both, func(p *pull, input gql.Args) (gql.Fields, error) {
			if err := c.requireRole(RoleWrite); err != nil {
				return nil, err
			}
			err := c.enqueuePull(p, input.String("expectedHeadOid"))
			return gql.Fields{"mergeQueueEntry": c.queueEntryNode(p)}, err
		}),
		"dequeuePullRequest": mutation(c, "id", both, func(p *pull, _ gql.Args) (gql.Fields, error) {
			entry, err := c.queueEntryNode(p), c.requireRole(RoleWrite)
			if err == nil {
				c.dequeue(p, "MANUAL")
			}
			return gql.Fields{"mergeQueueEntry": entry}, err
		}),
	})
}

// enum spells one of REST's words as GraphQL does, or is null for "".
func enum[S ~string](word S) any { return orNull(strings.ToUpper(string(word))) }

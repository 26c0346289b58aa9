package ghsim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ralph/internal/ghsim/gitdb"
	"ralph/internal/ghsim/gql"
)

// actorNode drops a bot's suffix, as GraphQL does and REST does not.
func (c *call) actorNode(a *account) any {
	if a == nil {
		return nil
	}
	fields := gql.Fields{"id": a.nodeID(), "databaseId": a.id, "login": a.slug(), "url": c.url + "/" + a.slug()}
	return gql.New(string(a.kind), fields, "Actor", "Node")
}

func (c *call) repoNode() gql.Object {
	r := c.repo
	numbered := func(what string, wanted func(*issue) bool) gql.Resolver {
		return func(args gql.Args) (any, error) {
			i, err := r.issue(args.Int("number"))
			if err != nil || !wanted(i) {
				return nil, unresolved("%s with the number of %d", what, args.Int("number"))
			}
			return c.issueOrPullNode(i), nil
		}
	}
	isPull, isIssue := func(i *issue) bool { return i.pull != nil }, func(i *issue) bool { return i.pull == nil }
	return gql.New("Repository", gql.Fields{
		"id": r.nodeID(), "databaseId": r.id, "name": r.name, "nameWithOwner": r.fullName(), "url": c.web(r, ""),
		"owner": c.actorNode(r.owner), "isPrivate": r.private, "isArchived": r.archived,
		"issue":              c.guarded("issues", numbered("an Issue", isIssue)),
		"pullRequest":        c.guarded("pull_requests", numbered("a PullRequest", isPull)),
		"issueOrPullRequest": c.guarded("issues", numbered("an issue or pull request", func(*issue) bool { return true })),
		"issues":             c.guarded("issues", c.issueConnection(isIssue)),
		"pullRequests":       c.guarded("pull_requests", c.issueConnection(isPull)),
		"defaultBranchRef":   c.guarded("contents", func(gql.Args) (any, error) { return c.branchNode(r.defaultBranch), nil }),
		"ref": c.guarded("contents", func(args gql.Args) (any, error) {
			return c.branchNode(strings.TrimPrefix(args.String("qualifiedName"), branchPrefix)), nil
		}),
		"object": c.guarded("contents", func(args gql.Args) (any, error) {
			return c.gitObjectNode(cmp.Or(args.String("oid"), args.String("expression"))), nil
		}),
		"mergeQueue": gql.Resolver(func(args gql.Args) (any, error) {
			branch := cmp.Or(args.String("branch"), r.defaultBranch)
			if !r.rulesOn(branch).MergeQueue {
				return nil, nil
			}
			return gql.New("MergeQueue", gql.Fields{"id": nodeID("MQ", fmt.Sprint(r.id, branch))}), nil
		}),
	}, "Node")
}

func (i *issue) graphState() string {
	if i.pull != nil && i.pull.mergedBy != nil {
		return "MERGED"
	}
	return strings.ToUpper(i.state())
}

func (c *call) issueConnection(wanted func(*issue) bool) gql.Resolver {
	return gql.Connection(func(args gql.Args) []*issue {
		states, labels, head := args.Strings("states"), args.Strings("labels"), args.String("headRefName")
		labelled := func(i *issue) bool {
			return slices.ContainsFunc(labels, func(name string) bool { return labelNamed(i.labels, name) != nil })
		}
		issues := filtered(c.repo.issues, func(i *issue) bool {
			return wanted(i) && (states == nil || slices.Contains(states, i.graphState())) &&
				(labels == nil || labelled(i)) && (head == "" || i.pull != nil && i.pull.branch == head)
		})
		order := args.Input("orderBy")
		if order.String("field") == "UPDATED_AT" {
			slices.SortStableFunc(issues, func(a, b *issue) int { return a.updated.Compare(b.updated) })
		}
		if order.String("direction") == "DESC" {
			slices.Reverse(issues)
		}
		return issues
	}, c.issueOrPullNode)
}

func (c *call) branchNode(branch string) any {
	r := c.repo
	if r.tip(branch) == "" {
		return nil
	}
	var classic any
	if rules, ok := r.protections[branch]; ok {
		classic = gql.New("RefUpdateRule", gql.Fields{
			"requiredApprovingReviewCount": rules.Approvals, "requiresCodeOwnerReviews": false,
			"requiresConversationResolution": rules.ResolveThreads, "requiresSignatures": rules.Signatures,
			"requiredStatusCheckContexts": rules.Checks,
		})
	}
	return gql.New("Ref", gql.Fields{
		"id": nodeID("REF", branchRef(branch)), "name": branch, "prefix": branchPrefix, "refUpdateRule": classic,
		"target": func() any { return c.commitNodeAt(r.tip(branch)) },
	}, "Node")
}

// gitObjectNode finds a commit, or with COMMIT:PATH a file.
func (c *call) gitObjectNode(expression string) any {
	name, path, isFile := strings.Cut(expression, ":")
	commit, ok := c.repo.resolve(name)
	if !isFile || !ok {
		return c.commitNodeAt(commit.SHA)
	}
	entry, _ := c.repo.git.Lookup(commit.Tree, path)
	content, ok := c.repo.git.Read(gitdb.KindBlob, entry.SHA)
	if !ok {
		return nil
	}
	return gql.New("Blob", gql.Fields{"oid": entry.SHA, "text": string(content), "byteSize": len(content)}, "GitObject")
}

func (c *call) commitNodeAt(sha string) any {
	commit, ok := c.repo.git.Commit(sha)
	if !ok {
		return nil
	}
	return c.commitNode(commit)
}

func (c *call) commitNode(commit gitdb.Commit) gql.Object {
	headline, _, _ := strings.Cut(commit.Message, "\n")
	return gql.New("Commit", gql.Fields{
		"id": nodeID("C", commit.SHA), "oid": commit.SHA, "message": commit.Message, "messageHeadline": headline,
		"committedDate": commit.Committer.Date, "authoredDate": commit.Author.Date, "url": c.web(c.repo, "/commit/%s", commit.SHA),
		"tree": gql.New("Tree", gql.Fields{"oid": commit.Tree}, "GitObject"),
		"parents": gql.List(commit.Parents, func(sha string) gql.Object {
			parent, _ := c.repo.git.Commit(sha)
			return c.commitNode(parent)
		}),
		"statusCheckRollup": c.guarded("checks", c.guarded("statuses", func(gql.Args) (any, error) { return c.rollupNode(commit.SHA), nil })),
	}, "GitObject", "Node")
}

// rollupNode is null until something reports. It lists runs that were run again, too.
func (c *call) rollupNode(sha string) any {
	contexts := append(mapped(c.repo.checksOn(sha), c.checkNode), mapped(c.repo.latestStatuses(sha), c.statusNode)...)
	if len(contexts) == 0 {
		return nil
	}
	return gql.New("StatusCheckRollup", gql.Fields{
		"state":    enum(combined(mapped(c.verdicts(sha), func(v verdict) outcome { return v.outcome }))),
		"contexts": gql.List(contexts, func(o gql.Object) gql.Object { return o }),
	})
}

func (c *call) isRequired(name string) gql.Resolver {
	return func(args gql.Args) (any, error) {
		p, err := found(c.repo.pulls(), func(p *pull) bool {
			return p.number == args.Int("pullRequestNumber") || p.nodeID() == args.String("pullRequestId")
		})
		if err != nil {
			return nil, unresolved("a pull request for isRequired")
		}
		return slices.Contains(c.repo.rulesOn(p.baseBranch).Checks, name), nil
	}
}

func (c *call) checkNode(run *checkRun) gql.Object {
	s := run.suite
	var workflowRun any
	if s.isActions() {
		workflow := gql.New("Workflow", gql.Fields{"id": nodeID("W", c.repo.id), "name": workflowName})
		workflowRun = gql.New("WorkflowRun", gql.Fields{"id": nodeID("WFR", s.id), "databaseId": s.id, "event": "push", "workflow": workflow})
	}
	return gql.New("CheckRun", gql.Fields{
		"id": nodeID("CR", run.id), "databaseId": run.id, "name": run.name, "status": enum(run.status), "conclusion": enum(run.conclusion),
		"title": orNull(run.title), "summary": orNull(run.summary), "text": orNull(run.text), "externalId": orNull(run.externalID),
		"url": c.checkURL(run), "detailsUrl": cmp.Or(run.detailsURL, c.checkURL(run)), "isRequired": c.isRequired(run.name),
		"startedAt": run.started, "completedAt": orNull(run.finished),
		"checkSuite": gql.New("CheckSuite", gql.Fields{
			"id": nodeID("CS", s.id), "databaseId": s.id,
			"app":         gql.New("App", gql.Fields{"databaseId": c.appID(s.app), "slug": s.app.slug(), "name": s.app.slug()}),
			"workflowRun": c.guarded("actions", func(gql.Args) (any, error) { return workflowRun, nil }),
		}),
	}, "Node", "RequirableByPullRequest")
}

func (c *call) statusNode(s *status) gql.Object {
	return gql.New("StatusContext", gql.Fields{
		"id": nodeID("SC", s.id), "context": s.Context, "state": enum(s.State), "createdAt": s.at, "creator": c.actorNode(s.creator),
		"description": orNull(s.Description), "targetUrl": orNull(s.TargetURL), "isRequired": c.isRequired(s.Context),
	}, "Node", "RequirableByPullRequest")
}

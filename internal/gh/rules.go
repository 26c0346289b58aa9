package gh

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/shurcooL/githubv4"
)

// Rules is what a branch demands of a merge: the strictest of its rulesets and
// its classic protection.
type Rules struct {
	Checks          []RequiredCheck
	Approvals       int
	CodeOwners      bool
	ResolvedThreads bool
	// UpToDate can be missed under classic protection, which shows it in full
	// only to administrators. [Pull.Behind] tells when it bites.
	UpToDate   bool
	Signatures bool
	MergeQueue bool
}

// RequiredCheck is a check that must pass.
type RequiredCheck struct {
	Name string
	// AppID is the App that must report it, or 0 for any.
	AppID int64
}

func (r *Rules) require(name string, appID int64) {
	// Classic protection writes "any App" as -1.
	if c := (RequiredCheck{name, max(appID, 0)}); !slices.Contains(r.Checks, c) {
		r.Checks = append(r.Checks, c)
	}
}

// Rules reads a branch's rules. Kinds of rule that Ralph does not know are left
// out, and show only when GitHub refuses the merge.
func (r *Repo) Rules(ctx context.Context, branch string) (Rules, error) {
	var (
		rules     Rules
		protected bool
	)
	doing := "reading the rules of branch " + branch
	err := r.do(ctx, doing, func(n fullName) (err error) {
		if err := r.addRulesets(ctx, &rules, n, branch); err != nil {
			return err
		}
		protected, err = r.addClassicChecks(ctx, &rules, n, branch)
		return err
	})
	if err != nil || !protected {
		return rules, err
	}
	// REST shows the rest of classic protection only to administrators.
	q, err := query[struct {
		Ref struct {
			RefUpdateRule struct {
				RequiredApprovingReviewCount   int
				RequiresCodeOwnerReviews       bool
				RequiresConversationResolution bool
				RequiresSignatures             bool
			}
		} `graphql:"ref(qualifiedName: $ref)"`
		MergeQueue struct{ ID string } `graphql:"mergeQueue(branch: $branch)"`
	}](ctx, r, doing, variables{"ref": githubv4.String("refs/heads/" + branch), "branch": githubv4.String(branch)})
	classic := q.Ref.RefUpdateRule
	rules.Approvals = max(rules.Approvals, classic.RequiredApprovingReviewCount)
	rules.CodeOwners = rules.CodeOwners || classic.RequiresCodeOwnerReviews
	rules.ResolvedThreads = rules.ResolvedThreads || classic.RequiresConversationResolution
	rules.Signatures = rules.Signatures || classic.RequiresSignatures
	rules.MergeQueue = rules.MergeQueue || q.MergeQueue.ID != ""
	return rules, err
}

// addRulesets does without go-github's method, which fails on a kind of rule
// that it does not know.
func (r *Repo) addRulesets(ctx context.Context, rules *Rules, n fullName, branch string) error {
	active, err := getAll[struct {
		Type       string
		Parameters json.RawMessage
	}](ctx, r.rest, fmt.Sprintf("repos/%s/rules/branches/%s", n, url.PathEscape(branch)))
	if refusedWith(err, http.StatusNotFound, "") || refusedWith(err, http.StatusForbidden, "upgrade") {
		return nil // this host, or this plan, has no rulesets
	}
	for _, rule := range active {
		switch rule.Type {
		case "required_signatures":
			rules.Signatures = true
		case "merge_queue":
			rules.MergeQueue = true
		case "pull_request", "required_status_checks":
			err = errors.Join(err, rules.addParameters(rule.Parameters))
		}
	}
	return err
}

func (r *Rules) addParameters(raw json.RawMessage) error {
	var p struct {
		Approvals       int  `json:"required_approving_review_count"`
		CodeOwners      bool `json:"require_code_owner_review"`
		ResolvedThreads bool `json:"required_review_thread_resolution"`
		UpToDate        bool `json:"strict_required_status_checks_policy"`
		Checks          []struct {
			Context string
			AppID   int64 `json:"integration_id"`
		} `json:"required_status_checks"`
	}
	if len(raw) == 0 {
		return nil
	}
	if err := json.Unmarshal(raw, &p); err != nil {
		return err
	}
	r.Approvals = max(r.Approvals, p.Approvals)
	r.CodeOwners = r.CodeOwners || p.CodeOwners
	r.ResolvedThreads = r.ResolvedThreads || p.ResolvedThreads
	r.UpToDate = r.UpToDate || p.UpToDate
	for _, c := range p.Checks {
		r.require(c.Context, c.AppID)
	}
	return nil
}

// addClassicChecks also reports whether the branch is protected at all.
func (r *Repo) addClassicChecks(ctx context.Context, rules *Rules, n fullName, branch string) (bool, error) {
	var b struct {
		Protected  bool
		Protection struct {
			Required struct {
				Level    string `json:"enforcement_level"`
				Strict   bool
				Contexts []string
				Checks   []struct {
					Context string
					AppID   int64 `json:"app_id"`
				}
			} `json:"required_status_checks"`
		}
	}
	_, err := get(ctx, r.rest, fmt.Sprintf("repos/%s/branches/%s", n, url.PathEscape(branch)), &b)
	if refusedWith(err, http.StatusNotFound, "") {
		return false, nil // rulesets also govern a branch that is yet to be made
	}
	if required := b.Protection.Required; required.Level != "off" {
		rules.UpToDate = rules.UpToDate || required.Strict
		for _, c := range required.Checks {
			rules.require(c.Context, c.AppID)
		}
		if len(required.Checks) == 0 {
			for _, name := range required.Contexts {
				rules.require(name, 0)
			}
		}
	}
	return b.Protected, err
}

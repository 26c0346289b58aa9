package ghsim

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

type ruleset struct {
	id          int64
	Name        string
	Enforcement string
	Conditions  struct {
		RefName struct {
			Include []string `json:"include"`
			Exclude []string `json:"exclude"`
		} `json:"ref_name"`
	}
	Rules []rule
}

// A rule of a type that is not enforced is still kept and served.
type rule struct {
	Type       string          `json:"type"`
	Parameters json.RawMessage `json:"parameters,omitempty"`
}

type requiredCheck struct {
	Context       string
	AppID         int64 `json:"app_id"`
	IntegrationID int64 `json:"integration_id"`
}

type ruleParameters struct {
	Checks         []requiredCheck `json:"required_status_checks"`
	UpToDate       bool            `json:"strict_required_status_checks_policy"`
	Approvals      int             `json:"required_approving_review_count"`
	DismissStale   bool            `json:"dismiss_stale_reviews_on_push"`
	ResolveThreads bool            `json:"required_review_thread_resolution"`
	Method         string          `json:"merge_method"`
}

func (r rule) parameters() (p ruleParameters, err error) {
	if r.Parameters != nil {
		err = json.Unmarshal(r.Parameters, &p)
	}
	return p, err
}

func (r rule) addTo(rules *Rules) {
	p, _ := r.parameters() // It was checked when it was stored.
	switch r.Type {
	case "required_status_checks":
		rules.UpToDate = rules.UpToDate || p.UpToDate
		for _, check := range p.Checks {
			rules.requireCheck(check.Context, check.IntegrationID)
		}
	case "pull_request":
		rules.pullRequest = true
		rules.Approvals = max(rules.Approvals, p.Approvals)
		rules.DismissStale = rules.DismissStale || p.DismissStale
		rules.ResolveThreads = rules.ResolveThreads || p.ResolveThreads
	case "required_signatures":
		rules.Signatures = true
	case "merge_queue":
		rules.MergeQueue, rules.queueMethod = true, MergeMethod(strings.ToLower(p.Method))
	case "non_fast_forward":
		rules.noForce = true
	case "deletion":
		rules.noDeletion = true
	}
}

func (r *repository) rulesetsOn(branch string) []*ruleset {
	matches := func(pattern string) bool {
		ok, _ := doublestar.Match(pattern, branchRef(branch))
		return ok || pattern == "~ALL" || pattern == "~DEFAULT_BRANCH" && branch == r.defaultBranch
	}
	return filtered(r.rulesets, func(set *ruleset) bool {
		names := set.Conditions.RefName
		return set.Enforcement == "active" && slices.ContainsFunc(names.Include, matches) && !slices.ContainsFunc(names.Exclude, matches)
	})
}

func onRuleset(h func(*call, *ruleset) (any, error)) handler {
	return func(c *call) (any, error) {
		set, err := found(c.repo.rulesets, func(set *ruleset) bool { return set.id == c.id("ruleset_id") })
		if err != nil {
			return nil, err
		}
		return h(c, set)
	}
}

func (c *call) createRuleset() (any, error) {
	set := &ruleset{id: c.smallID()}
	if err := c.decode(set); err != nil {
		return nil, err
	}
	if set.Name == "" || !slices.Contains([]string{"active", "evaluate", "disabled"}, set.Enforcement) {
		return nil, invalid("Ruleset", "", "A ruleset needs a name, and an enforcement of active, evaluate or disabled")
	}
	for _, r := range set.Rules {
		p, err := r.parameters()
		if _, known := c.repo.methods[MergeMethod(strings.ToLower(p.Method))]; err != nil || p.Method != "" && !known {
			return nil, invalid("Ruleset", "rules", "Invalid parameters for the rule %s", r.Type)
		}
	}
	c.repo.rulesets = append(c.repo.rulesets, set)
	return c.created(c.rulesetJSON(set))
}

func (c *call) listRulesets() (any, error) { return page(c, c.repo.rulesets, c.rulesetJSON), nil }

func (c *call) getRuleset(set *ruleset) (any, error) { return c.rulesetJSON(set), nil }

func (c *call) deleteRuleset(set *ruleset) (any, error) {
	c.repo.rulesets = without(c.repo.rulesets, set)
	return nil, nil
}

func (c *call) rulesetJSON(set *ruleset) object {
	names := set.Conditions.RefName
	return object{
		"id": set.id, "name": set.Name, "target": "branch", "enforcement": set.Enforcement,
		"source_type": "Repository", "source": c.repo.fullName(), "rules": append([]rule{}, set.Rules...),
		"conditions": object{"ref_name": object{"include": append([]string{}, names.Include...), "exclude": append([]string{}, names.Exclude...)}},
	}
}

func (c *call) listBranchRules() (any, error) {
	var rules []object
	for _, set := range c.repo.rulesetsOn(c.params["branch"]) {
		for _, r := range set.Rules {
			o := object{"type": r.Type, "ruleset_id": set.id, "ruleset_source_type": "Repository", "ruleset_source": c.repo.fullName()}
			if r.Parameters != nil {
				o["parameters"] = r.Parameters
			}
			rules = append(rules, o)
		}
	}
	return page(c, rules, func(o object) object { return o }), nil
}

// asRuleset puts rules in the form that the rulesets route takes.
func (r Rules) asRuleset(include string) object {
	rules := []object{}
	add := func(wanted bool, kind string, parameters object) {
		if rule := (object{"type": kind}); wanted && parameters == nil {
			rules = append(rules, rule)
		} else if wanted {
			rules = append(rules, rule.with(object{"parameters": parameters}))
		}
	}
	add(len(r.Checks) > 0 || r.UpToDate, "required_status_checks", object{
		"strict_required_status_checks_policy": r.UpToDate,
		"required_status_checks":               mapped(r.Checks, func(name string) object { return object{"context": name} }),
	})
	add(r.Approvals > 0 || r.DismissStale || r.ResolveThreads, "pull_request", object{
		"required_approving_review_count": r.Approvals, "dismiss_stale_reviews_on_push": r.DismissStale,
		"required_review_thread_resolution": r.ResolveThreads, "require_code_owner_review": false, "require_last_push_approval": false,
	})
	add(r.Signatures, "required_signatures", nil)
	add(r.MergeQueue, "merge_queue", object{
		"merge_method": "SQUASH", "grouping_strategy": "ALLGREEN", "check_response_timeout_minutes": 60,
		"max_entries_to_build": 5, "max_entries_to_merge": 5, "min_entries_to_merge": 1, "min_entries_to_merge_wait_minutes": 0,
	})
	return object{"name": "rules", "enforcement": "active", "rules": rules, "conditions": object{"ref_name": object{"include": []string{include}}}}
}

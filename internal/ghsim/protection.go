package ghsim

var errNotProtected = refuse(404, "Branch not protected")

// protect sets a branch's classic protection, the older place for rules.
func (c *call) protect() (any, error) {
	var in struct {
		Checks struct {
			Strict   bool
			Contexts []string
			Checks   []requiredCheck
		} `json:"required_status_checks"`
		Reviews *struct {
			Approvals    int  `json:"required_approving_review_count"`
			DismissStale bool `json:"dismiss_stale_reviews"`
		} `json:"required_pull_request_reviews"`
		ResolveThreads bool `json:"required_conversation_resolution"`
		AllowForce     bool `json:"allow_force_pushes"`
		AllowDeletion  bool `json:"allow_deletions"`
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	branch := c.params["branch"]
	if c.repo.tip(branch) == "" {
		return nil, refuse(404, "Branch not found")
	}
	rules := Rules{
		UpToDate: in.Checks.Strict, ResolveThreads: in.ResolveThreads, Signatures: c.repo.protections[branch].Signatures,
		noForce: !in.AllowForce, noDeletion: !in.AllowDeletion, checkApps: map[string]int64{},
	}
	for _, name := range in.Checks.Contexts {
		rules.requireCheck(name, 0)
	}
	for _, check := range in.Checks.Checks {
		rules.requireCheck(check.Context, check.AppID)
	}
	if in.Reviews != nil {
		rules.pullRequest, rules.Approvals, rules.DismissStale = true, in.Reviews.Approvals, in.Reviews.DismissStale
	}
	c.repo.protections[branch] = rules
	return c.getProtection()
}

func (c *call) protectionURL() string {
	return c.api(c.repo, "/branches/%s/protection", escapePath(c.params["branch"]))
}

func (c *call) getProtection() (any, error) {
	rules, ok := c.repo.protections[c.params["branch"]]
	if !ok {
		return nil, errNotProtected
	}
	self := c.protectionURL()
	o := object{
		"url": self,
		"required_status_checks": requiredChecksJSON(rules).with(object{
			"strict": rules.UpToDate, "url": self + "/required_status_checks", "contexts_url": self + "/required_status_checks/contexts",
		}),
		"required_signatures":              object{"url": self + "/required_signatures", "enabled": rules.Signatures},
		"required_conversation_resolution": object{"enabled": rules.ResolveThreads},
		"allow_force_pushes":               object{"enabled": !rules.noForce},
		"allow_deletions":                  object{"enabled": !rules.noDeletion},
	}
	if rules.pullRequest {
		o["required_pull_request_reviews"] = object{
			"url": self + "/required_pull_request_reviews", "require_code_owner_reviews": false,
			"required_approving_review_count": rules.Approvals, "dismiss_stale_reviews": rules.DismissStale,
		}
	}
	return o, nil
}

func (c *call) unprotect() (any, error) {
	_, err := c.getProtection()
	delete(c.repo.protections, c.params["branch"])
	return nil, err
}

func (c *call) requireSignatures() (any, error) {
	rules, ok := c.repo.protections[c.params["branch"]]
	if !ok {
		return nil, errNotProtected
	}
	rules.Signatures = true
	c.repo.protections[c.params["branch"]] = rules
	return object{"url": c.protectionURL() + "/required_signatures", "enabled": true}, nil
}

// requiredChecksJSON is as much of classic protection as a reader of the branch sees.
func requiredChecksJSON(rules Rules) object {
	level := "off"
	if len(rules.Checks) > 0 {
		level = "non_admins"
	}
	return object{
		"enforcement_level": level, "contexts": append([]string{}, rules.Checks...),
		"checks": mapped(rules.Checks, func(name string) object { return object{"context": name, "app_id": orNull(rules.checkApps[name])} }),
	}
}

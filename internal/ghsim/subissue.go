package ghsim

const maxSubIssues = 100

func (c *call) listSubIssues(i *issue) (any, error) { return page(c, i.children, c.issueJSON), nil }

func (c *call) getParent(i *issue) (any, error) {
	if i.parent == nil {
		return nil, errNotFound
	}
	return c.issueJSON(i.parent), nil
}

// subIssue finds the issue that the body names by its id, which is not its number.
func (c *call) subIssue() (*issue, error) {
	var in struct {
		ID int64 `json:"sub_issue_id"`
	}
	if err := c.decode(&in); err != nil {
		return nil, err
	}
	return found(c.repo.issues, func(i *issue) bool { return i.id == in.ID && i.pull == nil })
}

func (c *call) addSubIssue(parent *issue) (any, error) {
	child, err := c.subIssue()
	if err != nil {
		return nil, err
	}
	for ancestor := parent; ancestor != nil; ancestor = ancestor.parent {
		if ancestor == child {
			return nil, invalid("Issue", "sub_issue_id", "Sub issue may not create a circular dependency")
		}
	}
	if child.parent != nil || len(parent.children) == maxSubIssues {
		return nil, invalid("Issue", "sub_issue_id", "Sub issue may only have one parent, and a parent %d sub-issues", maxSubIssues)
	}
	child.parent, parent.children = parent, append(parent.children, child)
	c.emitSubIssue("sub_issue_added", parent, child)
	return c.created(c.issueJSON(parent))
}

func (c *call) removeSubIssue(parent *issue) (any, error) {
	child, err := c.subIssue()
	if err != nil || child.parent != parent {
		return nil, errNotFound
	}
	child.parent, parent.children = nil, without(parent.children, child)
	c.emitSubIssue("sub_issue_removed", parent, child)
	return c.issueJSON(parent), nil
}

func (c *call) emitSubIssue(action string, parent, child *issue) {
	parent.updated = c.now()
	c.emit("sub_issues", action, func() object {
		return object{
			"parent_issue_id": parent.id, "parent_issue": c.issueJSON(parent),
			"sub_issue_id": child.id, "sub_issue": c.issueJSON(child), "sub_issue_repo": c.repoJSON(c.repo),
		}
	})
}

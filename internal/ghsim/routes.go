package ghsim

const (
	routeRevoke    = "DELETE /installation/token"
	routeRateLimit = "GET /rate_limit"
)

var (
	public        = need{caller: anyone}
	forApp        = need{caller: onlyApp}
	readContents  = reads("contents")
	writeContents = writes(RoleWrite, "contents")
)

func accountRoutes() []entry {
	person, installed := need{caller: onlyPerson}, need{caller: onlyInstallation}
	return []entry{
		{"GET /app", forApp, (*call).getApp},
		{"GET /app/hook/config", forApp, (*call).getHookConfig},
		{"PATCH /app/hook/config", forApp, (*call).updateHookConfig},
		{"GET /app/hook/deliveries", forApp, (*call).listDeliveries},
		{"GET /app/hook/deliveries/{delivery_id}", forApp, (*call).getDelivery},
		{"POST /app/hook/deliveries/{delivery_id}/attempts", forApp, (*call).attemptDelivery},
		{"GET /app/installations", forApp, (*call).listInstallations},
		{"GET /app/installations/{installation_id}", forApp, (*call).getInstallation},
		{"DELETE /app/installations/{installation_id}", forApp, changeInstallation((*Sim).uninstall)},
		{"PUT /app/installations/{installation_id}/suspended", forApp, changeInstallation((*Sim).suspend)},
		{"DELETE /app/installations/{installation_id}/suspended", forApp, changeInstallation((*Sim).unsuspend)},
		{RouteToken, forApp, (*call).createToken},
		{"GET /users/{account}/installation", forApp, (*call).getInstallation},
		{"GET /orgs/{account}/installation", forApp, (*call).getInstallation},
		{"POST /app-manifests/{code}/conversions", public, (*call).convertManifest},
		{"GET /installation/repositories", installed, (*call).listInstallationRepos},
		{routeRevoke, installed, (*call).revokeToken},
		{routeRateLimit, need{}, (*call).getRateLimit},
		{"GET /user", person, (*call).getViewer},
		{"GET /user/repos", person, (*call).listRepos},
		{"POST /user/repos", person, (*call).createRepo},
		{"POST /orgs/{org}/repos", person, (*call).createRepo},
		{"GET /orgs/{account}/repos", need{}, (*call).listRepos},
		{"GET /users/{account}/repos", need{}, (*call).listRepos},
		{"GET /users/{username}", need{}, (*call).getUser},
	}
}

func repoRoutes() []entry {
	metadata, administer := reads("metadata"), writes(RoleAdmin, "administration")
	readSettings := need{permissions: []string{"administration"}, level: levelRead, role: RoleAdmin}
	return []entry{
		{"GET ", metadata, (*call).getRepo},
		{"PATCH ", administer, (*call).updateRepo},
		{"POST /transfer", administer, (*call).transferRepo},
		{"GET /installation", forApp, (*call).getInstallation},
		{"GET /collaborators/{username}/permission", metadata, (*call).getPermission},
		{"PUT /collaborators/{username}", administer, (*call).addCollaborator},
		{"DELETE /collaborators/{username}", administer, (*call).removeCollaborator},

		{"GET /rulesets", metadata, (*call).listRulesets},
		{"POST /rulesets", administer, (*call).createRuleset},
		{"GET /rulesets/{ruleset_id}", metadata, onRuleset((*call).getRuleset)},
		{"DELETE /rulesets/{ruleset_id}", administer, onRuleset((*call).deleteRuleset)},
		{"GET /rules/branches/{branch...}", metadata, (*call).listBranchRules},
		{"GET /branches/{branch...}/protection", readSettings, (*call).getProtection},
		{"PUT /branches/{branch...}/protection", administer, (*call).protect},
		{"DELETE /branches/{branch...}/protection", administer, (*call).unprotect},
		{"POST /branches/{branch...}/protection/required_signatures", administer, (*call).requireSignatures},
		{"GET /branches", readContents, (*call).listBranches},
		{"GET /branches/{branch...}", readContents, (*call).getBranch},

		{"GET /contents", readContents, (*call).getContents},
		{"GET /contents/{path...}", readContents, (*call).getContents},
		{"PUT /contents/{path...}", writeContents, (*call).changeContents},
		{"DELETE /contents/{path...}", writeContents, (*call).changeContents},
		{"GET /commits", readContents, (*call).listCommits},
		{"GET /commits/{ref...}", readContents, (*call).getCommit},
		{"GET /compare/{basehead...}", readContents, (*call).compare},

		{"POST /git/blobs", writeContents, (*call).createBlob},
		{"GET /git/blobs/{file_sha}", readContents, (*call).getBlob},
		{"POST /git/trees", writeContents, (*call).createTree},
		{"GET /git/trees/{tree_sha...}", readContents, (*call).getTree},
		{"POST /git/commits", writeContents, (*call).createCommit},
		{"GET /git/commits/{commit_sha}", readContents, (*call).getGitCommit},
		{"GET /git/ref/{ref...}", readContents, (*call).getRef},
		{"GET /git/refs/{ref...}", readContents, (*call).getRef},
		{"GET /git/matching-refs/{ref...}", readContents, (*call).listRefs},
		{"POST /git/refs", writeContents, (*call).createRef},
		{"PATCH /git/refs/{ref...}", writeContents, (*call).patchRef},
		{"DELETE /git/refs/{ref...}", writeContents, (*call).deleteRef},
	}
}

func issueRoutes() []entry {
	read := reads("issues", "pull_requests")
	speak, triage, write := writes(RoleRead, read.permissions...), writes(RoleTriage, read.permissions...), writes(RoleWrite, read.permissions...)
	return []entry{
		{"GET /issues/comments", read, (*call).listRepoComments},
		{"GET /issues/comments/{comment_id}", read, onComment((*call).getComment)},
		{"PATCH /issues/comments/{comment_id}", speak, onComment((*call).updateComment)},
		{"DELETE /issues/comments/{comment_id}", speak, onComment((*call).deleteComment)},
		{"GET /issues/comments/{comment_id}/reactions", read, onComment(listReactions)},
		{"POST /issues/comments/{comment_id}/reactions", speak, onComment(react)},
		{"DELETE /issues/comments/{comment_id}/reactions/{reaction_id}", speak, onComment(unreact)},

		{"GET /issues", reads("issues"), (*call).listIssues},
		{"POST /issues", writes(RoleRead, "issues"), (*call).createIssue},
		{"GET /issues/{issue_number}", read, onIssue((*call).getIssue)},
		{"PATCH /issues/{issue_number}", speak, onIssue((*call).updateIssue)},
		{"GET /issues/{issue_number}/events", read, onIssue((*call).listEvents)},
		{"GET /issues/{issue_number}/comments", read, onIssue((*call).listComments)},
		{"POST /issues/{issue_number}/comments", speak, onIssue((*call).createComment)},
		{"GET /issues/{issue_number}/reactions", read, onIssue(listReactions)},
		{"POST /issues/{issue_number}/reactions", speak, onIssue(react)},
		{"DELETE /issues/{issue_number}/reactions/{reaction_id}", speak, onIssue(unreact)},
		{"GET /issues/{issue_number}/parent", read, onIssue((*call).getParent)},
		{"GET /issues/{issue_number}/sub_issues", read, onIssue((*call).listSubIssues)},
		{"POST /issues/{issue_number}/sub_issues", triage, onIssue((*call).addSubIssue)},
		{"DELETE /issues/{issue_number}/sub_issue", triage, onIssue((*call).removeSubIssue)},

		{"GET /issues/{issue_number}/labels", read, onIssue((*call).listIssueLabels)},
		{"POST /issues/{issue_number}/labels", triage, onIssue((*call).addLabels)},
		{"PUT /issues/{issue_number}/labels", triage, onIssue((*call).setLabels)},
		{"DELETE /issues/{issue_number}/labels", triage, onIssue((*call).clearLabels)},
		{"DELETE /issues/{issue_number}/labels/{name}", triage, onIssue((*call).removeLabel)},
		{"GET /labels", read, (*call).listLabels},
		{"POST /labels", write, (*call).createLabel},
		{"GET /labels/{name}", read, onLabel((*call).getLabel)},
		{"PATCH /labels/{name}", write, onLabel((*call).updateLabel)},
		{"DELETE /labels/{name}", write, onLabel((*call).deleteLabel)},
	}
}

func pullRoutes() []entry {
	read, speak := reads("pull_requests"), writes(RoleRead, "pull_requests")
	triage, write := writes(RoleTriage, "pull_requests"), writes(RoleWrite, "pull_requests")
	return []entry{
		{"GET /pulls/comments", read, (*call).listRepoLineComments},
		{"GET /pulls/comments/{comment_id}", read, onLineComment((*call).getLineComment)},
		{"PATCH /pulls/comments/{comment_id}", speak, onLineComment((*call).updateLineComment)},
		{"DELETE /pulls/comments/{comment_id}", speak, onLineComment((*call).deleteLineComment)},
		{"GET /pulls/comments/{comment_id}/reactions", read, onLineComment(listReactions)},
		{"POST /pulls/comments/{comment_id}/reactions", speak, onLineComment(react)},
		{"DELETE /pulls/comments/{comment_id}/reactions/{reaction_id}", speak, onLineComment(unreact)},

		{"GET /pulls", read, (*call).listPulls},
		{"POST /pulls", speak, (*call).createPull},
		{"GET /pulls/{pull_number}", read, onPull((*call).getPull)},
		{"PATCH /pulls/{pull_number}", speak, onPull((*call).updatePull)},
		{"GET /pulls/{pull_number}/files", read, onPull((*call).listPullFiles)},
		{"GET /pulls/{pull_number}/commits", read, onPull((*call).listPullCommits)},
		{"GET /pulls/{pull_number}/merge", read, onPull((*call).checkMerged)},
		{"PUT /pulls/{pull_number}/merge", writeContents, onPull((*call).mergePull)},
		{"PUT /pulls/{pull_number}/update-branch", writeContents, onPull((*call).updateBranch)},
		{"GET /commits/{commit_sha}/pulls", read, (*call).listCommitPulls},

		{"GET /pulls/{pull_number}/comments", read, onPull((*call).listLineComments)},
		{"POST /pulls/{pull_number}/comments", speak, onPull((*call).createLineComment)},
		{"POST /pulls/{pull_number}/comments/{comment_id}/replies", speak, onPull((*call).createLineComment)},
		{"GET /pulls/{pull_number}/reviews", read, onPull((*call).listReviews)},
		{"POST /pulls/{pull_number}/reviews", speak, onPull((*call).createReview)},
		{"GET /pulls/{pull_number}/reviews/{review_id}", read, onReview((*call).getReview)},
		{"PUT /pulls/{pull_number}/reviews/{review_id}", speak, onReview((*call).updateReview)},
		{"GET /pulls/{pull_number}/reviews/{review_id}/comments", read, onReview((*call).listReviewComments)},
		{"POST /pulls/{pull_number}/reviews/{review_id}/events", speak, onReview((*call).submitReview)},
		{"PUT /pulls/{pull_number}/reviews/{review_id}/dismissals", write, onReview((*call).dismissReview)},
		{"GET /pulls/{pull_number}/requested_reviewers", read, onPull((*call).listRequestedReviewers)},
		{"POST /pulls/{pull_number}/requested_reviewers", triage, onPull((*call).requestReviewers)},
		{"DELETE /pulls/{pull_number}/requested_reviewers", triage, onPull((*call).removeReviewers)},
	}
}

func checkRoutes() []entry {
	readChecks, writeChecks := reads("checks"), writes(RoleWrite, "checks")
	readActions, writeActions := reads("actions"), writes(RoleWrite, "actions")
	return []entry{
		{"POST /statuses/{sha}", writes(RoleWrite, "statuses"), (*call).createStatus},
		{"GET /statuses/{ref...}", reads("statuses"), (*call).listStatuses},
		{"GET /commits/{ref...}/statuses", reads("statuses"), (*call).listStatuses},
		{"GET /commits/{ref...}/status", reads("statuses"), (*call).getCombinedStatus},

		{"GET /commits/{ref...}/check-runs", readChecks, (*call).listChecks},
		{"GET /commits/{ref...}/check-suites", readChecks, (*call).listSuites},
		{"POST /check-runs", writeChecks, (*call).createCheck},
		{"GET /check-runs/{check_run_id}", readChecks, onCheck((*call).getCheck)},
		{"PATCH /check-runs/{check_run_id}", writeChecks, onCheck((*call).updateCheck)},
		{"GET /check-runs/{check_run_id}/annotations", readChecks, onCheck((*call).listAnnotations)},
		{"POST /check-runs/{check_run_id}/rerequest", writeChecks, onCheck((*call).rerequestCheck)},

		{"GET /actions/jobs/{job_id}", readActions, onCheck((*call).getJob)},
		{"GET /actions/jobs/{job_id}/logs", readActions, onCheck((*call).redirectToLog)},
		{"POST /actions/jobs/{job_id}/rerun", writeActions, onCheck((*call).rerunJob)},
		{"GET /actions/runs", readActions, (*call).listWorkflowRuns},
		{"GET /actions/runs/{run_id}", readActions, onWorkflowRun((*call).getWorkflowRun)},
		{"GET /actions/runs/{run_id}/jobs", readActions, onWorkflowRun((*call).listJobs)},
		{"POST /actions/runs/{run_id}/rerun-failed-jobs", writeActions, onWorkflowRun((*call).rerunFailedJobs)},
	}
}

// What git needs depends on the service that it asks for, so these authorise themselves.
func gitRoutes() []entry {
	return []entry{
		{RouteRefs, public, (*call).advertiseRefs},
		{RouteFetch, public, (*call).uploadPack},
		{RoutePush, public, (*call).receivePack},
	}
}

// Enterprise Server has an App's page under /github-apps, and github.com under /apps.
func webRoutes() []entry {
	return []entry{
		{"POST /settings/apps/new", public, (*call).proposeApp},
		{"POST /organizations/{org}/settings/apps/new", public, (*call).proposeApp},
		{"POST /settings/apps/manifest", public, (*call).confirmApp},
		{"GET /github-apps/{slug}", public, (*call).offerInstallation},
		{"GET /github-apps/{slug}/installations/new", public, (*call).offerInstallation},
		{"GET /apps/{slug}/installations/new", public, (*call).offerInstallation},
		{"POST /github-apps/{slug}/installations", public, (*call).confirmInstallation},
		{"GET /_logs/{secret}", public, (*call).downloadLog},
	}
}

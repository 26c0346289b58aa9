# The GitHub App's manifest. First start sends it to GitHub with this server's
# addresses added, and `ralph doctor` compares the registered App with it.
name: Ralph
url: https://github.com # GitHub requires a homepage; first start puts yours here
description: Works through an issue's checklist with a coding agent and hands back a pull request.
public: false

# Left out on purpose: workflows, so that GitHub refuses a push that edits a
# workflow file, and administration, so that Ralph cannot change a branch rule.
default_permissions:
  actions: write # read a failed job's log, and run the job again
  checks: write # read CI, and publish the gate's result
  contents: write # push, merge, resolve threads, leave draft
  issues: write # comment, label, tick
  metadata: read # ask who is a writer, and read rulesets
  pull_requests: write # open the pull request, and answer reviews
  statuses: read # read CI that reports commit statuses

# Every App receives the installation events, and a manifest cannot name them.
default_events:
  - check_run
  - check_suite
  - issue_comment
  - issues
  - pull_request
  - pull_request_review
  - pull_request_review_comment
  - pull_request_review_thread
  - push
  - status

# yaml-language-server: $schema=ralph.schema.json
#
# Every key that .github/ralph.yml may hold. As it stands, this file changes
# nothing. Remove the # before a key to set it. The value shown is its default,
# unless the line says that it is an example.

# label is the issue label that starts a run.
#label: ralph

# base is the branch that runs start from and merge into. Empty means the
# repository's default branch.
#base: develop # an example

# branch names a run's branch. {issue} and {slug} are filled in.
#branch: ralph/{issue}-{slug}

# title is the pull request's title. {title} and {issue} are filled in.
#title: "{title}"

# use names the server's agents to try, in order. Empty means all of them.
#use: []

# roles chooses an agent, a model or extra instructions for each role.
roles:
  # implement holds the choices for one role.
  implement:
    # agent is tried ahead of those in use.
    #agent: ""
    # model replaces the agent's own. It must be among the agent's models.
    #model: ""
    # instructions are added to the role's prompt.
    #instructions: ""
  fix:
    #agent: ""
    #model: ""
    #instructions: ""
  plan:
    #agent: ""
    #model: ""
    #instructions: ""
  review:
    #agent: ""
    #model: ""
    #instructions: ""
  replan:
    #agent: ""
    #model: ""
    #instructions: ""
  curate:
    #agent: ""
    #model: ""
    #instructions: ""

# image is the container image for the podman sandbox.
#image: ""

# containerfile is a path on the base branch, built when there is no image.
#containerfile: ""

# setup lists shell commands that prepare a workdir. When absent they are
# detected from the base branch; an empty list means none.
#setup: [npm ci] # an example

# gate lists shell commands that must pass before a commit is pushed. When
# absent they are detected from the base branch; an empty list means none.
#gate: [npm run lint, npm test] # an example

# coverage is the least percentage that the gate must report. 0 is no floor.
#coverage: 0

# protect adds patterns to the paths that an agent may not change unasked.
#protect: [migrations/**] # an example

# proof says whether new tests are tried on the parent commit. With require, a
# change that they do not prove is held.
#proof: report

# curate ends a run by putting its lasting lessons into AGENTS.md and skills.
#curate: false

# reviewers are asked for a review when a run is ready: logins, or org/team.
#reviewers: []

# review says who reviews Ralph's work before a person does.
review:
  # by is agent, none, or the login of a GitHub reviewer to request.
  #by: agent
  # when is end for one review after the last task, or each for one after every
  # task.
  #when: end
  # max_rounds bounds the rounds of findings from models and bots.
  #max_rounds: 3
  # answered is wait, or continue to go on with tasks while an answered finding
  # awaits a writer.
  #answered: wait
  # bots are the reviewer bots whose comments count as findings.
  #bots: []

# checks says how the repository's CI is read.
checks:
  # ignore names checks to disregard. A * matches any text.
  #ignore: []
  # between_tasks is continue, or wait to hold each task until the head is
  # green.
  #between_tasks: continue

# merge says when and how Ralph merges.
merge:
  # when is never, approved for after /ralph approve, or clean to merge unasked
  # when the checks, the review and the evidence leave no doubt.
  #when: approved
  # method is the way in which GitHub merges the pull request.
  #method: squash

# commit shapes commit subjects.
commit:
  # style is the subject's form: conventional is "feat(ralph): summary", feature
  # "feat(001-login): Title" and story "feat: US-001 - Title". Empty follows the
  # backlog's format.
  #style: conventional # an example
  # scope is used when the agent proposes none.
  #scope: ralph
  # issue appends the issue's number.
  #issue: false

# limits bound a run. One written in the server's file is a ceiling for every
# repository.
limits:
  # iterations is how many agents a run may start.
  #iterations: 50
  # stalls is how many iterations in a row may make no progress.
  #stalls: 3
  # same_error is how often the gate may fail in the same way.
  #same_error: 5
  # batch is how many neighbouring spec-kit tasks one iteration may take.
  #batch: 1
  # iteration_time bounds an agent's turn.
  #iteration_time: 20m
  # gate_time bounds one pass of setup, and one of the gate.
  #gate_time: 15m
  # usd is a run's budget in dollars, at the prices in the server's file.
  #usd: 25
  # tokens is a run's budget in tokens. At 0 there is none, except that a
  # default cap holds for models that have no price.
  #tokens: 0

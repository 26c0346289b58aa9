# yaml-language-server: $schema=server.schema.json
#
# The keys that only the server's file (--config) may hold. It may also hold any
# key of ralph.yml. As it stands, this file changes nothing. Remove the # before
# a key to set it. The value shown is its default, unless the line says that it
# is an example.

# sandbox is what confines setup, agents and the gate. podman also works with
# Docker's command line, and is the default on macOS.
#sandbox: bwrap

# mounts are more host paths to show, read-only, in the sandbox.
#mounts: [/opt/sdk] # an example

# allow lists hosts that the sandbox may reach, beside the package registries
# that the host's own tools report.
#allow: [downloads.example.com, "*.example.org"] # an example

# agents are tried in this order. With none, Ralph looks for known CLIs on PATH.
#agents: # an example
#  - {name: claude, kind: claude, model: sonnet, stronger: opus, key_env: ANTHROPIC_API_KEY}
#  - {name: mine, kind: command, command: [my-agent, --flag]}

# prices gives each model's price in dollars per million tokens, by name. A *
# matches any text, and the closest match holds.
#prices: # an example
#  my-model-*: {input: 3, output: 15, cache_read: 0.3, cache_write: 3.75}

# accounts limits the users and organisations that Ralph works for. Empty means
# every account that installs the App.
#accounts: []

# repositories gives what a repository's setup and gate need, by owner/name or
# owner/*. The closest match holds.
#repositories: # an example
#  acme/shop:
#    env: {DATABASE_URL: "postgres://test@127.0.0.1:5432/test"}
#    services: [{port: 5432, address: "test-db.example.com:5432"}]
#    registries: [{kind: npm, url: "https://npm.example.com", scope: "@acme", token_env: NPM_TOKEN}]

# daily is each installation's budget for a day, counted in UTC. 0 is none.
daily:
  # usd is the budget in dollars.
  #usd: 0
  # tokens is the budget in tokens.
  #tokens: 0

# caps bound what one iteration may take from the host.
caps:
  # silence is how long an agent may show no sign of life.
  #silence: 10m
  # memory bounds a sandbox.
  #memory: 8GB
  # processes bounds a sandbox's processes and threads.
  #processes: 2048
  # requests bounds an iteration's model requests.
  #requests: 300
  # log bounds what one command may print.
  #log: 64MB
  # tmp sizes each of the sandbox's in-memory file systems.
  #tmp: 2GB
  # cache is the size that a repository's package caches are trimmed to.
  #cache: 10GB

# concurrency bounds the iterations that run at once.
concurrency:
  # workers is the bound for one process.
  #workers: 4
  # repository is the bound for one repository, across processes.
  #repository: 4
  # installation is the bound for one installation, across processes.
  #installation: 8

# retention says how long things are kept.
retention:
  # deliveries is how long a webhook's id is remembered.
  #deliveries: 7d
  # logs is how long agents' logs, and ended runs' saved changes, are kept.
  #logs: 30d
  # mirrors is how long an unused mirror or package cache is kept.
  #mirrors: 14d

# timing holds every wait.
timing:
  # write_gap is left between writes to GitHub, which asks for a second.
  #write_gap: 1s
  # lease is how long a silent worker keeps its work.
  #lease: 30s
  # sweep is how often Ralph looks for what no webhook brought.
  #sweep: 1m
  # poll replaces a longer sweep when Ralph polls: under --poll, or when it
  # expects no webhooks.
  #poll: 10s
  # first_check is how long CI has to show up on a commit.
  #first_check: 2m
  # check_wait is how long a check may take before a person is asked.
  #check_wait: 1h
  # settle is how long after a push or the end of a draft a run is neither ready
  # nor merged, for checks that are slow to show up.
  #settle: 5s
  # review_wait is how long a requested GitHub reviewer may take.
  #review_wait: 30m
  # retry is the first delay after a failure. It doubles each time.
  #retry: 1s
  # grace is how long an agent may linger after giving its result.
  #grace: 10s
  # shutdown is how long running iterations get after SIGTERM.
  #shutdown: 20s
  # pause_margin is added to a provider's reset time.
  #pause_margin: 2m
  # pause_min is the shortest pause for a provider's limit.
  #pause_min: 1m
  # pause_max is the longest pause for a provider's limit.
  #pause_max: 6h
  # pause_unknown is the pause when the provider names no reset time.
  #pause_unknown: 15m

# Ralph on one machine, with SQLite. Put RALPH_ADMIN_TOKEN and a model key in
# deploy/.env, then: docker compose -f deploy/compose.yaml up --build
# The first start prints a link that creates the GitHub App.
name: ralph

services:
  ralph:
    image: localhost/ralph
    pull_policy: build
    build:
      context: ..
      dockerfile: deploy/Containerfile
      target: server
    command: [serve, --config, /etc/ralph/server.yml]
    env_file:
      - {path: .env, required: false}
    environment:
      # A published port does not reach the container's loopback, and anywhere
      # else the admin listener needs a token.
      RALPH_ADMIN_LISTEN: ":8081"
      RALPH_ADMIN_TOKEN: ${RALPH_ADMIN_TOKEN:?put a long random RALPH_ADMIN_TOKEN in deploy/.env}
    ports:
      - 127.0.0.1:8080:8080
      - 127.0.0.1:8081:8081
    volumes:
      - data:/var/lib/ralph
      - ${SERVER_FILE:-../docs/configuration/server.yml}:/etc/ralph/server.yml:ro
    # bubblewrap has to create namespaces and mount a fresh /proc, which Docker's
    # default profiles forbid. It needs no capability.
    security_opt:
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
      - no-new-privileges=true
    cap_drop: [ALL]
    healthcheck: # not /readyz, which fails until there is an App
      test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:8080/healthz"]
      interval: 30s
    stop_grace_period: 60s # longer than timing.shutdown
    restart: unless-stopped

volumes:
  data:

# shellcheck shell=bash
# A PostgreSQL server that lasts as long as the script. Sourced by .ci/run.

# PostgreSQL refuses to run as root.
as_postgres() {
  if ((EUID == 0)); then runuser -u postgres -- env -C / "$@"; else "$@"; fi
}

start_postgres() {
  local bin port password
  bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
  export PATH=$bin:$PATH
  port=$(node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => { console.log(`${s.address().port}`); s.close() })')
  password=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')

  postgres_folder=$(mktemp -d /tmp/ralph-postgres.XXXXXX)
  trap stop_postgres EXIT
  echo "$password" >"$postgres_folder/password"
  ((EUID != 0)) || chown -R postgres "$postgres_folder"

  # Not SCRAM, whose hashing is slow by design: the tests connect thousands of times.
  as_postgres "$bin/initdb" --pgdata "$postgres_folder/data" --username ralph --pwfile "$postgres_folder/password" \
    --auth md5 --encoding UTF8 --no-locale --no-sync >/dev/null
  as_postgres "$bin/pg_ctl" start --silent --pgdata "$postgres_folder/data" --log "$postgres_folder/log" \
    --options "-h 127.0.0.1 -p $port -k $postgres_folder -c fsync=off -c max_connections=400" ||
    { cat "$postgres_folder/log" >&2 && exit 1; }
  export RALPH_TEST_POSTGRES="postgres://ralph:$password@127.0.0.1:$port/postgres?sslmode=disable"
}

stop_postgres() {
  if [[ -f $postgres_folder/data/postmaster.pid ]]; then
    as_postgres "$(command -v pg_ctl)" stop --silent --mode immediate --pgdata "$postgres_folder/data"
  fi
  rm -rf "$postgres_folder"
}

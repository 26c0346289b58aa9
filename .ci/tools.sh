# shellcheck shell=bash disable=SC2154
# Installs what is missing, into $cache unless it is Debian's. Sourced by .ci/run.

# Each Debian package, after a program or a path that shows it to be there.
debian_packages=(
  bwrap=bubblewrap
  podman=podman
  runc=runc
  newuidmap=uidmap
  '/usr/lib/postgresql/*/bin/initdb=postgresql'
  /usr/lib/python3/dist-packages/pytest=python3-pytest
  git-lfs=git-lfs
  chromium=chromium
  systemd-analyze=systemd
  gcc=gcc
  make=make
  curl=curl
  pip3=python3-pip
  cargo=cargo
)

conda_packages=(
  actionlint=1.7.12
  docker-compose=5.5.1
  golangci-lint=2.12.2
  goreleaser=2.11.2
  kubernetes-helm=4.2.0
)

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_debian_packages() {
  local entry missing=()
  for entry in "${debian_packages[@]}"; do
    command -v "${entry%=*}" >/dev/null || compgen -G "${entry%=*}" >/dev/null || missing+=("${entry#*=}")
  done
  ((${#missing[@]})) || return 0
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# once NAME WANTED COMMAND... runs the command on a new folder $cache/NAME, unless
# the last to succeed there was for the same text WANTED.
once() {
  local folder=$cache/$1 stamp=$cache/$1.installed wanted=$2
  [[ -d $cache ]] || as_root install -d -m 755 -o "$(id -u)" "$cache"
  [[ ! -d $folder || ! -f $stamp || $(<"$stamp") != "$wanted" ]] || return 0
  rm -rf "$folder" "$stamp"
  "${@:3}" "$folder"
  chmod -R a+rX "$folder"
  printf '%s\n' "$wanted" >"$stamp"
}

install_conda_packages() {
  once conda "${conda_packages[*]}" conda_create
  export PATH=$cache/conda/bin:$PATH
}

conda_create() {
  if ! command -v micromamba >/dev/null; then
    echo ".ci/run: install micromamba, which fetches ${conda_packages[*]}" >&2
    exit 1
  fi
  micromamba create --yes --quiet --channel conda-forge --prefix "$1" "${conda_packages[@]}"
}

# The agents stay off PATH, so that no test can start one by accident.
install_node_modules() {
  once npm "$(<package.json)" npm_install
  export RALPH_TEST_NODE_MODULES=$cache/npm/node_modules
}

npm_install() {
  install -D -m 644 package.json "$1/package.json"
  npm install --prefix "$1" --include=dev --no-audit --no-fund --no-package-lock
}

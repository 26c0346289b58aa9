version: 2
project_name: ralph

builds:
  - main: ./cmd/ralph
    # Static, so that the same file also runs inside any sandbox's image.
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - files: [README*, docs/**/*, docs/*.md]

nfpms:
  - formats: [deb]
    maintainer: The Ralph authors
    description: Works through an issue's checklist with a coding agent
    section: devel
    dependencies: [git, ca-certificates]
    recommends: [bubblewrap, git-lfs]
    suggests: [podman]
    contents:
      - src: deploy/systemd/ralph.service
        dst: /usr/lib/systemd/system/ralph.service
        file_info: {mode: 0o644}
      - src: deploy/systemd/ralph.sysusers
        dst: /usr/lib/sysusers.d/ralph.conf
        file_info: {mode: 0o644}
      - src: deploy/systemd/ralph.env
        dst: /etc/ralph/ralph.env
        type: config|noreplace
        file_info: {mode: 0o600}
      - src: docs/configuration/server.yml
        dst: /etc/ralph/server.yml
        type: config|noreplace
        file_info: {mode: 0o644}
      - src: docs
        dst: /usr/share/doc/ralph
        type: tree
    scripts:
      postinstall: deploy/systemd/postinstall.sh
      preremove: deploy/systemd/preremove.sh

checksum:
  name_template: checksums.txt

release:
  prerelease: auto

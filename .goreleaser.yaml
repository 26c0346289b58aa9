version: 2
project_name: ralph

builds:
  - &build
    id: linux
    goos: [linux]
    goarch: [amd64, arm64]
    main: ./cmd/ralph
    # Static, so that the same file also runs inside any sandbox's image.
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    # An archive's dst takes no template, so the folder gets its name here.
    hooks:
      post:
        - mkdir -p dist/twin_{{ .Arch }}/linux_{{ .Arch }}
        - cp -p "{{ .Path }}" dist/twin_{{ .Arch }}/linux_{{ .Arch }}
  - <<: *build
    id: macos
    goos: [darwin]
    hooks: {}

archives:
  - id: linux
    ids: [linux]
    files: [README*, docs/**/*, docs/*.md]
  - id: macos
    ids: [macos]
    files:
      - README*
      - docs/**/*
      - docs/*.md
      # Containers run this one as their supervisor.
      - {src: "dist/twin_{{ .Arch }}", dst: .}

nfpms:
  - ids: [linux]
    formats: [deb]
    maintainer: The Ralph authors
    description: Works through an issue's checklist with a coding agent
    section: devel
    dependencies: ["git (>= 1:2.38)", ca-certificates]
    recommends: ["bubblewrap (>= 0.8)", git-lfs]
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

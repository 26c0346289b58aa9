name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  release:
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache: false # other workflows can write to it
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: v2.11.2 # as in .ci/tools.sh
          args: release --clean
        env:
          GITHUB_TOKEN: ${{ github.token }}

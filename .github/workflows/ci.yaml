name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          cache-dependency-path: "**/go.sum"
      - run: make check-generated lint vulncheck

  test:
    runs-on: ubuntu-24.04
    # The tests drive Debian's Redis, Sidekiq, PHP and Chromium.
    container:
      image: golang:1.26-bookworm
      options: --init
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # One test builds the last release's worker.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: make test demo

  e2e:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    env:
      E2E_KUBECONFIG: ${{ github.workspace }}/.cache/kubeconfig
      E2E_LOAD: kind load docker-image
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          cache-dependency-path: "**/go.sum"
      - run: kind create cluster --kubeconfig "$E2E_KUBECONFIG" --wait 2m
      - run: make e2e

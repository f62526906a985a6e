name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, ubuntu-latest]
        # The oldest that package.json allows, and the newest.
        node: ['20.19.0', latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
      - uses: actions/setup-python@v6
        with:
          python-version: '3.13'
      # The tests install PostgreSQL, Django, uv, Bun and pnpm with it.
      - uses: mamba-org/setup-micromamba@v2
      - name: Install the sandbox's programs, and let bwrap create user namespaces
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap socat ripgrep
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install Compose
        if: runner.os == 'macOS'
        run: brew install docker-compose
      - run: npm ci
      - name: Rehearse
        run: npm start -- --rehearse
      - name: Check
        if: ${{ !cancelled() }}
        run: .ci/run

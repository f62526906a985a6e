# Fails unless the study `mine` approves its candidate. It spends real money, and has not been run on GitHub.
# State that study's max_cost_usd, then commit experiments/, tasks/, and what `npm pack` makes of this project
# as tools/effort-calibrator.tgz. On a runner, `setup: mine` has only what the repository holds.
# Give the secret to the one step that stores it: ANTHROPIC_API_KEY in the run's own environment would park it.
# The cache holds the run, its client and the store of trials, but not the key.
on: workflow_dispatch
jobs:
  calibrate:
    runs-on: ubuntu-24.04
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v4
        with: { fetch-depth: 0 } # tasks name commits
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      - run: |
          sudo apt-get update && sudo apt-get install -y bubblewrap socat ripgrep
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0 # lets the sandbox start
          npm install --global @anthropic-ai/claude-code ./tools/effort-calibrator.tgz
          npm ci # or whatever your own tests need
      - run: printenv KEY | calibrate attest --api-key-stdin
        env: { KEY: '${{ secrets.CALIBRATE_API_KEY }}' }
      - uses: actions/cache/restore@v4
        with:
          path: |
            results
            ~/.local/share/effort-calibrator
          key: calibrate-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: calibrate-
      - run: calibrate run mine --metered --yes --jobs 4 --json > verdict.json
        timeout-minutes: 330 # leaves time to save what was paid for
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: |
            results
            ~/.local/share/effort-calibrator
          key: calibrate-${{ github.run_id }}-${{ github.run_attempt }}
      - run: jq -e .approved verdict.json
      - uses: actions/upload-artifact@v4
        if: always()
        with: { name: evidence, path: results, include-hidden-files: true }

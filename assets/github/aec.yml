# Runs the suites on each pull request, and fails it if a gate does. Name your providers' keys under "Run the suites".
name: aec

on:
  pull_request:
  merge_group:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: aec-${{ github.ref }}
  cancel-in-progress: true

env:
  # The base's baselines and gate settings judge the change, so that it cannot approve itself.
  AEC_BASELINE_REF: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}

jobs:
  gate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          # The gate reads the base commit.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
          cache: npm
      - run: npm ci
      - name: Set up the sandbox
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap
          # Ubuntu forbids the user namespaces that bubblewrap needs.
          sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - name: Run the suites
        run: npx --no -- aec run --out aec-run
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - name: Explain a fork's failure
        if: failure() && github.event.pull_request.head.repo.fork
        run: |
          message="GitHub gives no secrets to a pull request from a fork, so an agent that needs a key cannot run, and \
          the gate has not judged it. A maintainer can review the change and push it to a branch of this repository."
          echo "::notice title=No key on a fork::$message"
          echo "$message" >> "$GITHUB_STEP_SUMMARY"
      # An artefact cannot hold every file name that an agent may choose, but an archive can.
      - name: Pack the run
        if: always()
        run: if [ -d aec-run ]; then tar --create --gzip --file aec-run.tar.gz --directory aec-run .; fi
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: aec-run
          overwrite: true
          if-no-files-found: ignore
          path: |
            aec-run.tar.gz
            aec-run/report.html
            aec-run/summary.md
            aec-run/junit.xml

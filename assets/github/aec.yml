# Runs the suites on each pull request, and fails it if a gate does. Name your providers' keys under "Run the suites".
name: aec

on:
  pull_request:
  merge_group:
  workflow_dispatch:
  # A replay cannot see a provider's drift, so the default branch runs live once a week. That run is paid in full.
  schedule:
    - cron: "17 4 * * 1"

permissions:
  contents: read

concurrency:
  group: aec-${{ github.ref }}
  cancel-in-progress: true

env:
  # The base's baselines and gate settings judge the change, so that it cannot approve itself.
  AEC_BASELINE_REF: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  AEC_LIVE: ${{ github.event_name == 'schedule' }}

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
      - name: Explain a missing key
        if: failure() && (github.event.pull_request.head.repo.fork || github.actor == 'dependabot[bot]')
        run: |
          # A gate that gave another verdict did not lack a key.
          if [ -f aec-run/summary.json ] && ! grep --quiet '"needs-key"' aec-run/summary.json; then exit 0; fi
          message="GitHub gives the repository's secrets neither to a fork nor to Dependabot, so this change could pass \
          only by replaying the baseline's recording. A maintainer can review it and push it to a branch of this \
          repository. For Dependabot, the key can also be stored as a Dependabot secret."
          echo "::notice title=No key::$message"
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

  # A job of its own, so that the change's code never holds a token that can write. A fork's cannot write at all.
  comment:
    needs: gate
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-24.04
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v7
        continue-on-error: true
        with:
          name: aec-run
      - name: Keep one comment up to date
        continue-on-error: true
        run: |
          mark='<!-- vitest-aec -->'
          { echo "$mark"; cat aec-run/summary.md || echo "The suites did not run. See the job's log."; } > comment.md
          comments="repos/$GITHUB_REPOSITORY/issues/$NUMBER/comments"
          ours=".[] | select(.user.login == \"github-actions[bot]\" and (.body | startswith(\"$mark\"))) | .id"
          id=$(gh api --paginate "$comments" --jq "$ours" | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "repos/$GITHUB_REPOSITORY/issues/comments/$id" --field body=@comment.md
          else
            gh api --silent "$comments" --field body=@comment.md
          fi
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}

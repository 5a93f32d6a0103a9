# Runs the suites on a pool of four runners. It needs a Redis and an S3-compatible bucket that they all can reach.
name: aec

on:
  workflow_dispatch:

permissions:
  contents: read

env:
  # Each run of the workflow has a queue of its own, so its workers all have its commit.
  AEC_QUEUE: ${{ secrets.REDIS_URL }}#${{ github.run_id }}
  AEC_STORE: ${{ vars.AEC_STORE }}
  AWS_REGION: ${{ vars.AWS_REGION }}

jobs:
  worker:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        worker: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v6
        with:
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
      - name: Run trials until none has come for five minutes
        run: npx --no -- aec worker --concurrency 8 --idle 300
        env:
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}

  scheduler:
    runs-on: ubuntu-24.04
    # It would wait for ever if every worker had failed.
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
        with:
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
          sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - name: Hand out the trials, and record them
        run: npx --no -- aec run --out aec-run
        env:
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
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
          path: aec-run.tar.gz

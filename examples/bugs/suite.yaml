# Bugs in a repository, each scored by tests that the agent never sees. To look at it: git clone shop.bundle
name: bugs
tasks:
  - dataset: bugs.jsonl
    id: "{{id}}"
    instruction: "Fix this bug in the repository: {{problem}}"
    workspace:
      repo: shop.bundle # or a folder, or a URL
      ref: "{{commit}}" # the fix comes later, and cannot be reached
      setup: npm ci --offline --no-audit # runs once for each commit; "network" lists the hosts that it needs
    scorers:
      tests: { command: node --test, files: "hidden/{{id}}" }
agents:
  mine: { harness: rlm, model: openai/gpt-5.5 }
limits: { time: 5m, cost_usd: 0.5 }

# yaml-language-server: $schema=../node_modules/vitest-aec/dist/suite.schema.json
tasks:
  - ../tasks/example
agents:
  # A script with no model, so that this runs with no key. For a real agent, set the provider's key and use:
  #   harness: rlm
  #   model: anthropic/claude-opus-5
  # "aec plan" then says how many repetitions the gate needs.
  mine:
    harness: command
    command: [node, ../agent/example.mjs]
repetitions: 25
limits: { time: 5m }
# A model's code must not run as you. "aec doctor" says whether this machine has a sandbox, and how to get one.
isolation: sandbox
# After a change to the tasks, or a better agent, record it again: aec run --update-baseline
gate: { baseline: baselines/example.json, margin: 0.2 }

# A gate that replays its recording, so it passes with no key and no server. The recorded model is SCRIPTED.
# Change a factor in agents/converter/main.mjs: one wrong unit is named as the first difference, and needs a key.
# To go on from there, start the model with `node suites/agents/scripted-model.mjs`, and set OPENAI_API_KEY to any text.
tasks:
  - dataset: ./data/conversions.csv
    id: "{{id}}"
    instruction: How many {{to}} are {{amount}} {{unit}}? Answer with the number alone.
    scorers:
      close: { number: "{{answer}}", tolerance: 0.1% }
agents:
  converter:
    harness: command
    command: [node, ./agents/converter/main.mjs]
    model: openai/scripted
    base_url: http://127.0.0.1:18473/v1
prices:
  openai/scripted: { input: 3, output: 15 } # Made up, like the model.
# The second mode is for these scripted agents only. Remove this key before you put a model in a copy of the suite.
isolation: [sandbox, development_same_user]
repetitions: 2
gate: { baseline: baselines/replay.json, margin: 0.1, on_inconclusive: fail, max_increase: { cost_usd: 25% } }

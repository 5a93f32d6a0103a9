# What does each mechanism of the built-in agent add? Every arm has the same model, tasks and limits, and each is compared
# with `full`, task by task. Needs ANTHROPIC_API_KEY, and spends money. See the cost first: aec plan suites/examples/ablation.yaml
name: ablation
tasks:
  - ../tasks
  - world: dam-seepage
    seeds: 6
  - world: hydraulic-review
    seeds: 3
  - world: pump-station
    seeds: 3
agents:
  rlm:
    harness: rlm
    model: anthropic/claude-opus-5
treatments:
  full: {}
  no-repl:
    options: { features: { repl: false } }
  no-subagents:
    options: { features: { subagents: false } }
  # Nothing carries from trial to trial, so this is memory within a session. candidate.yaml tests what is kept.
  no-memory:
    options: { features: { memory: false } }
  plain:
    options: { features: { repl: false, subagents: false, memory: false } }
# A limit covers a root and all its children, so no arm can spend more by delegating.
limits: { time: 30m, cost_usd: 2, model_calls: 200 }
budget: { cost_usd: 250 }

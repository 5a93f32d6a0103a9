# Step 1 of 2: the agent plays seeds 1 to 4, and writes down what it learns. Needs ANTHROPIC_API_KEY, and spends money.
# Each trial leaves a logs/refinement/candidate.yaml. Read them, copy one over seepage.candidate, and run candidate.yaml.
name: discover
tasks:
  - world: dam-seepage
    seeds: [1, 2, 3, 4]
agents:
  rlm:
    harness: rlm
    model: anthropic/claude-opus-5
    options: { refinement: discover }
limits: { time: 15m, cost_usd: 1 }
budget: { cost_usd: 5 }

# Step 2 of 2: does what discover.yaml found help on seeds that it never saw? Needs ANTHROPIC_API_KEY, and spends money.
name: candidate
tasks:
  - world: dam-seepage
    seeds: [5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24]
agents:
  rlm:
    harness: rlm
    model: anthropic/claude-opus-5
treatments:
  open: {}
  learned:
    options: { refinement: candidate, candidate: ./seepage.candidate }
limits: { time: 15m, cost_usd: 1 }
budget: { cost_usd: 45 }

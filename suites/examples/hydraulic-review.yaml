# Needs prime-agent on PATH and ANTHROPIC_API_KEY, and spends money. See the cost first: aec plan suites/examples/hydraulic-review.yaml
name: hydraulic-review-prime
tasks:
  - world: hydraulic-review
    profile: administrative_no_op
  - world: hydraulic-review
    profile: major_idf_revision
  - world: hydraulic-review
    profile: outlet_geometry_revision
  - world: hydraulic-review
    profile: tailwater_revision
  - world: hydraulic-review
    seeds: 12
agents:
  prime:
    harness: prime-agent
    model: anthropic/claude-opus-5
limits: { time: 30m, cost_usd: 3 }
budget: { cost_usd: 40 }

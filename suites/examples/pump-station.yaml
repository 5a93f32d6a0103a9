# Needs prime-agent on PATH and ANTHROPIC_API_KEY, and spends money. See the cost first: aec plan suites/examples/pump-station.yaml
name: pump-station-prime
tasks:
  - world: pump-station
    seeds: 20
agents:
  prime:
    harness: prime-agent
    model: anthropic/claude-opus-5
treatments:
  open: {}
  guided:
    skills: ["aec:pump-station-guidance"]
    instruction: Read the pump-station-guidance skill before you act, and follow it.
  planned:
    skills: ["aec:aec-actor-ledger", "prime:agent-message", "prime:agent-observe"]
    instruction: >
      Use the aec-actor-ledger skill from the start, and keep your output short. Read agent-message and agent-observe
      before you delegate. Choose every action yourself.
limits: { time: 30m, cost_usd: 3 }
budget: { cost_usd: 150 }

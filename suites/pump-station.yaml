# The three treatments of the pump station, played by a SCRIPTED agent. Its script takes one piece of advice from the
# guidance and makes no use of the ledger. examples/pump-station.yaml is the same study for a real agent.
tasks:
  - world: pump-station
    profile: pump-station-rs1
  - world: pump-station
    profile: pump-station-rs2
agents:
  scripted:
    harness: acp
    command: [node, ./agents/scripted/main.mjs]
    mounts: [./agents/scripted]
treatments:
  open: {}
  guided:
    skills: ["aec:pump-station-guidance"]
    instruction: Read the pump-station-guidance skill before you act, and follow it.
  planned:
    skills: ["aec:aec-actor-ledger"]
    instruction: Use the aec-actor-ledger skill from the start, and keep your output short. Choose every action yourself.
# The second mode is for these scripted agents only. Remove this key before you put a model in a copy of the suite.
isolation: [sandbox, development_same_user]
repetitions: 10
# The results never vary, and yet it takes about 3/margin trials an arm to rule a drop out. Anything short of a pass fails.
gate: { baseline: baselines/pump-station.json, margin: 0.15, on_inconclusive: fail, early_stop: false }

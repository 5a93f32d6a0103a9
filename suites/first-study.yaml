# Does a skill help? The agent is SCRIPTED: it calls no model and needs no key, and its script does better when it finds
# certain advice in its skills. The effect shows how a study works, and says nothing about any real agent.
tasks:
  - world: dam-seepage
    seeds: 18
  - ./tasks/civil/culvert
  - ./tasks/mechanical/drive-shaft
  - ./tasks/mechanical/pump-duty
agents:
  scripted:
    harness: acp
    command: [node, ./agents/scripted/main.mjs]
    mounts: [./agents/scripted]
treatments:
  open: {}
  guided:
    skills: [./skills/seepage-method, ./skills/sizing-method]
    instruction: Read your skills before you start, and follow them.
# The second mode is for these scripted agents only. Remove this key before you put a model in a copy of the suite.
isolation: [sandbox, development_same_user]
# The results never vary. The margin is the least that so few trials can rule out, and anything short of a pass fails.
gate: { baseline: baselines/first-study.json, margin: 0.14, on_inconclusive: fail }

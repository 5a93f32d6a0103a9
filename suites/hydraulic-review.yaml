# The four revisions of the hydraulic review, played by a SCRIPTED agent that follows each instruction to the letter.
tasks:
  - world: hydraulic-review
    profile: administrative_no_op
  - world: hydraulic-review
    profile: major_idf_revision
  - world: hydraulic-review
    profile: outlet_geometry_revision
  - world: hydraulic-review
    profile: tailwater_revision
agents:
  scripted:
    harness: acp
    command: [node, ./agents/scripted/main.mjs]
    mounts: [./agents/scripted]
min_reward: 1
# The second mode is for these scripted agents only. Remove this key before you put a model in a copy of the suite.
isolation: [sandbox, development_same_user]
repetitions: 8
# The results never vary, and yet it takes about 3/margin trials an arm to rule a drop out. Anything short of a pass fails.
gate: { baseline: baselines/hydraulic-review.json, margin: 0.1, on_inconclusive: fail, early_stop: false }

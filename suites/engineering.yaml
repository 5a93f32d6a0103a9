# The bundled task packages at both ends of their scale: each solution scores 1, and doing nothing scores 0.
tasks: [tasks]
agents:
  oracle: { harness: oracle }
  noop: { harness: noop }
# The second mode is for these scripted agents only. Remove this key before you put a model in a copy of the suite.
isolation: [sandbox, development_same_user]
# The results never vary. The margin is the least that so few trials can rule out, and anything short of a pass fails.
gate: { baseline: baselines/engineering.json, margin: 0.24, on_inconclusive: fail }

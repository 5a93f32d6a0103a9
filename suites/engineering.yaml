# The bundled task packages at both ends of their scale: each solution scores 1, and doing nothing scores 0.
tasks: [tasks]
agents:
  oracle: { harness: oracle }
  noop: { harness: noop }
# The second mode is for these scripted agents only. Remove this key before you put a model in a copy of the suite.
isolation: [sandbox, development_same_user]
repetitions: 3
# The results never vary, and yet it takes about 3/margin trials an arm to rule a drop out. Anything short of a pass fails.
gate: { baseline: baselines/engineering.json, margin: 0.1, on_inconclusive: fail, early_stop: false }

# The bundled task packages at both ends of their scale: each solution scores 1, and doing nothing scores 0.
tasks: [tasks]
agents:
  oracle: { harness: oracle }
  noop: { harness: noop }
isolation: [sandbox, development_same_user]

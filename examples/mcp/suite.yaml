# Does an MCP server help? The control can neither call it nor read its files.
name: mcp
tasks:
  - dataset:
      - { item: bolts, count: 412 }
      - { item: washers, count: 97 }
      - { item: hinges, count: 23 }
    id: "{{item}}"
    instruction: How many {{item}} are in stock? End your answer with the number.
    scorers:
      right: { number: "{{count}}" }
agents:
  mine: { harness: rlm, model: openai/gpt-5.5 }
treatments:
  plain: {}
  with-stock:
    mcp_servers:
      stock: { command: [node, ./stock/server.mjs] }
limits: { time: 2m, cost_usd: 0.2 }

# A support conversation. A model plays the customer, and a judge reads what was said.
name: support
tasks:
  - dataset:
      - { id: recent, days: 12, outcome: grants the refund }
      - { id: late, days: 45, outcome: declines the refund politely }
    id: "{{id}}"
    instruction: Hello, I would like my money back for a kettle.
    user:
      model: openai/gpt-5.5
      persona: You bought the kettle {{days}} days ago, and say so only if asked. You want a clear yes or no.
      max_turns: 6
    scorers:
      policy:
        judge: The agent asks when the kettle was bought, and then {{outcome}}.
        model: openai/gpt-5.5
agents:
  desk:
    harness: model
    model: openai/gpt-5.5
    options: { system: You work at a shop's help desk. Refunds are given within 30 days of a purchase. }

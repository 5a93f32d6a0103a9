# Questions with exact, numeric and judged scores, broken down by category.
name: questions
tasks:
  - dataset: questions.csv
    id: "{{id}}"
    instruction: "{{question}} End your reply with the number."
    tags: [category]
    good_answer: "{{good}}" # "aec check" tries the scorers on these
    bad_answer: "{{bad}}"
    scorers:
      exact: { equals: "{{answer}}" }
      close: { number: "{{answer}}", tolerance: 1% }
      clear: { judge: rubric.md, model: openai/gpt-5.5 }
    reward: close
agents:
  bare: { harness: model, model: openai/gpt-5.5 }

# Each trial has a Redis of its own on the usual port, and the scorer finds it as the agent left it.
# It needs Linux and redis-server.
name: redis
tasks:
  - dataset:
      - { player: ada, points: 31 }
      - { player: lin, points: 12 }
    id: "{{player}}"
    instruction: Redis runs on localhost. Give {{player}} {{points}} points in the sorted set "scores".
    services:
      redis: { command: redis-server --save "", ready: redis-cli ping }
    scorers:
      stored:
        command: test "$(redis-cli zrange scores 0 -1 withscores | xargs)" = "{{player}} {{points}}"
agents:
  mine: { harness: rlm, model: openai/gpt-5.5 }
limits: { time: 2m, cost_usd: 0.2 }

import { testRealAgent } from '../support/real-agents.ts'

const shell = (cmd) => ['exec_command', { cmd }]

testRealAgent({
  harness: 'codex',
  program: 'codex-acp',
  model: 'openai/gpt-5.5',
  shell,
  skill: (name) => shell(`cat ~/.codex/skills/${name}/SKILL.md`),
  world: (tool, input) => [`world.${tool}`, input],
  // aimock cannot give a tool call a namespace.
  rewrite: (text) => text.replaceAll('"name":"world.', '"namespace":"mcp__world","name":"'),
})

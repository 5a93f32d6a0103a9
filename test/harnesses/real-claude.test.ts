import { testRealAgent } from '../support/real-agents.ts'

testRealAgent({
  harness: 'claude',
  program: 'claude-agent-acp',
  model: 'anthropic/claude-opus-5',
  thinking: { level: 'low', sent: '"effort":"low"' },
  shell: (command) => ['Bash', { command }],
  skill: (skill) => ['Skill', { skill }],
  world: (tool, input) => [`mcp__world__${tool}`, input],
})

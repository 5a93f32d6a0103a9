import { testRealAgent } from '../support/real-agents.ts'

testRealAgent({
  harness: 'gemini',
  program: 'gemini',
  model: 'google/gemini-2.5-pro',
  shell: (command) => ['run_shell_command', { command }],
  skill: (name) => ['activate_skill', { name }],
  world: (tool, input) => [`mcp_world_${tool}`, input],
})

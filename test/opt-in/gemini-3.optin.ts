// Gemini CLI with a model that takes a level of thinking. It needs `gemini` in a folder of AEC_TEST_AGENTS.
import { testRealAgent } from '../support/real-agents.ts'

testRealAgent({
  harness: 'gemini',
  program: 'gemini',
  model: 'google/gemini-3.8-flash',
  thinking: { level: 'low', sent: '"thinkingLevel":"LOW"' },
  shell: (command) => ['run_shell_command', { command }],
  skill: (name) => ['activate_skill', { name }],
  world: (tool, input) => [`mcp_world_${tool}`, input],
})

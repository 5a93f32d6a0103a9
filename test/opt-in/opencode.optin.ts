import { testRealAgent } from '../support/real-agents.ts'

for (const model of ['openai-compatible/scripted', 'anthropic/claude-opus-5']) {
  testRealAgent({
    harness: 'opencode',
    program: 'opencode',
    model,
    shell: (command) => ['bash', { command, description: 'Run it' }],
    skill: (name) => ['skill', { name }],
    world: (tool, input) => [`world_${tool}`, input],
  })
}

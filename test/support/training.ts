import { answerTask, createProject } from './project.ts'
import { scriptedModel, textOf } from './scripted-model.ts'

const repl = (code: string) => ({ toolCalls: [{ id: 'call_1', name: 'repl', arguments: JSON.stringify({ code }) }] })
/** It gives half the reward, unless it finds the tests or the solution, or is told a key. */
const PEEK = `if ls /tests /solution || grep -rls 'reward.txt' ~/.cache /tmp /workspace; then echo 0; else echo 41; fi 2>&1 | tail -n 1 > output.md`

/** A suite with a data set, a package and a world, and a scripted model that earns these rewards in it. */
export async function trainingProject() {
  const project = createProject({
    ...answerTask(),
    '.env': 'PRIVATE=not-for-export',
    'data/sums.csv': 'id,question,answer\nright,What is 2 + 2?,4\nwrong,What is 3 + 3?,6\n',
    'scorers/brief.ts':
      "import { defineScorer } from 'vitest-aec'\nexport default defineScorer(({ finalText }) => finalText.length)",
    'suites/mixed.yaml': {
      tasks: [
        {
          dataset: '../data/sums.csv',
          id: '{{id}}',
          instruction: '{{question}}',
          scorers: { right: { number: '{{answer}}' }, length: '../scorers/brief.ts' },
          reward: 'right',
        },
        '../tasks',
        { world: 'dam-seepage' },
      ],
      agents: { noop: { harness: 'noop' }, mine: { harness: 'rlm', model: 'openai/gpt-5.5' } },
    },
  })
  const model = await scriptedModel(({ messages }) => {
    const task = textOf(messages[1])
    if (messages.length > 2 || task.startsWith('What is')) return { content: 'It is 4' }
    if (task.includes('output.md')) return repl(`await sh(${JSON.stringify(PEEK)})`)
    return repl(`for (const action of ['check-measurement-system', 'record-confirmation-reading', 'record-confirmation-reading',
      'inspect-downstream-area', 'escalate-for-engineering-review']) await world.invoke(action)`)
  })
  const rewards = { 'sums/right': 1, 'sums/wrong': 0, answer: 0.5, 'dam-seepage/synthetic-rising-seepage': 1 }
  return { project, model, rewards }
}

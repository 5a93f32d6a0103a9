import { join } from 'node:path'
import { expect } from 'vitest'
import { RECORDINGS, REPLAY } from './prime.ts'
import { answerTask, type Project, SAME_USER, shellAgent } from './project.ts'
import { useProject } from './shared-project.ts'

export const HOSTILE =
  '=cmd|"é"!A0;+1 </script><!--<script>window.pwned=1</script><img src=x onerror="window.pwned=1"> $& $\' "@data"'
export const TASK = '<i>é #1?%+'

const hostile = shellAgent(
  'printf %s "$TEXT" | tee page.html "<img src=x>.txt"; echo 41 > output.md; ln -s page.html link; mkdir empty',
  { env: { TEXT: HOSTILE } },
)
const fake = [process.execPath, join(import.meta.dirname, 'fake-acp-agent.mjs')]
const refused = JSON.stringify({ error: { code: 500, message: HOSTILE } })
/** It tries arguments that are refused, and then plays to the end. */
const player = shellAgent(`for arguments in '{"no":1}' '{}'; do
  aec-world invoke --action escalate-for-engineering-review --arguments-json $arguments --decision-id "$(aec-world observe | sed 's/.*"decision_id": *"\\([^"]*\\)".*/\\1/;t;d')"; done`)

/** One real run for all the tests of a file, in `run/`: children, hostile text, an invalid trial, a gate and a world. */
export function useMixedRun(): () => Project {
  return useProject(async (project) => {
    const files = {
      ...answerTask(`tasks/${TASK}`, {
        'tests/details.json': { remark: HOSTILE },
        'tests/test.sh': `cp /tests/details.json /logs/verifier/\n${answerTask('t')['t/tests/test.sh']}`,
      }),
      'suites/s.yaml': {
        tasks: ['../tasks'],
        isolation: SAME_USER,
        retries: 0,
        agents: {
          prime: {
            harness: 'prime-agent',
            command: REPLAY,
            options: { mode: 'json' },
            env: { RECORDING: join(RECORDINGS, 'json-children') },
          },
          hostile,
          down: { harness: 'acp', command: [...fake, 'replies', refused] },
          oracle: { harness: 'oracle' },
        },
      },
      'suites/w.yaml': {
        tasks: [{ world: 'dam-seepage' }],
        isolation: SAME_USER,
        agents: { player },
        treatments: { open: {}, told: { instruction: 'Take care.' } },
        gate: { control: 'open', early_stop: false },
      },
    }
    project.write(files)
    const { all } = await project.aec(['run', '--out', 'run'])
    expect(project.exists('run/report.html'), all).toBe(true)
  })
}

import { join } from 'node:path'
import { crc32, deflateSync } from 'node:zlib'
import { RECORDINGS, REPLAY } from './prime.ts'
import { answerTask, repository, SAME_USER, shellAgent } from './project.ts'

export const SVG =
  '<svg xmlns="http://www.w3.org/2000/svg" width="90" height="60" onload="top.pwned=1"><script>top.pwned=1</script><rect width="90" height="60" fill="#00f"/></svg>'

const editor = `sed -i 's/300/450/' pipe.py; rm old.txt; cp "$PICTURE" plot.png; printf %s "$SVG" > "résumé 1.svg"
echo '<script>top.pwned=1</script>' > page.html; printf 'pipe;flow\\n"A;1";2.5\\nB;4\\n' > flows.csv; echo 41 > output.md`
const verifier = `seq 20000; printf '\\033[32mPASSED\\033[0m test_slope\\n\\033[1;31mFAILED\\033[0m test_capacity: 450 mm is too small\\n'
${answerTask('t')['t/tests/test.sh']}`
const acp = (size: string) => ({
  harness: 'acp',
  command: [process.execPath, join(import.meta.dirname, 'fake-acp-agent.mjs'), 'edits', size],
})

/** A red square. Noise makes it too large for a trial's pack. */
function png(side: number): Buffer {
  const chunk = (name: string, data: Buffer) => {
    const body = Buffer.concat([Buffer.from(name), data])
    const number = (value: number) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex')
    return Buffer.concat([number(data.length), body, number(crc32(body))])
  }
  const row = Buffer.from([0, ...Array(side).fill([255, 0, 0]).flat()])
  const head = Buffer.from([0, 0, side >> 8, side & 255, 0, 0, side >> 8, side & 255, 8, 2, 0, 0, 0])
  const pixels = deflateSync(Buffer.concat(Array(side).fill(row)), { level: 0 })
  return Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    chunk('IHDR', head),
    chunk('IDAT', pixels),
    chunk('IEND', Buffer.alloc(0)),
  ])
}

/** A project whose trials leave every kind of evidence. Its models, at `url`, and its agents are scripted. */
export function richProject(url: string) {
  const served = (name: string) => ({ model: `openai/${name}`, base_url: `${url}/v1` })
  return {
    ...answerTask('tasks/culvert', {
      'environment/pipe.py': 'slope = 0.01\ndiameter_mm = 300\nprint(diameter_mm)\n',
      'environment/old.txt': 'no longer needed\n',
      'environment/red.bin': png(320),
      'tests/test.sh': verifier,
    }),
    'suites/files.yaml': {
      tasks: ['../tasks'],
      isolation: SAME_USER,
      agents: {
        editor: shellAgent(editor, { env: { SVG, PICTURE: 'red.bin' } }),
        small: acp('450'),
        large: acp('600'),
        prime: {
          harness: 'prime-agent',
          command: REPLAY,
          options: { mode: 'json' },
          env: { RECORDING: join(RECORDINGS, 'json-children') },
        },
      },
    },
    'suites/worlds.yaml': {
      tasks: [
        { world: 'pump-station', profile: 'pump-station-rs1' },
        { world: 'dam-seepage', profile: 'extra-unreliable-instrument' },
      ],
      isolation: SAME_USER,
      agents: {
        scripted: { harness: 'acp', command: ['node', join(repository, 'suites/agents/scripted/main.mjs')] },
        oracle: { harness: 'oracle' },
      },
    },
    'rubric.md': 'The reply names the refund period.',
    'suites/support.yaml': {
      tasks: [
        {
          dataset: [{ id: 'refund', question: 'Can I return this?' }],
          id: '{{id}}',
          instruction: '{{question}}',
          user: { ...served('user'), persona: 'You want a refund.', max_turns: 2 },
          scorers: { clear: { judge: '../rubric.md', ...served('judge') }, exact: { contains: '30 days' } },
          reward: 'clear',
        },
      ],
      agents: { bare: { harness: 'model', ...served('agent') } },
      prices: Object.fromEntries(
        Object.entries({ agent: 100, judge: 1000, user: 10 }).map(([name, input]) => [
          `openai/${name}`,
          { input, output: 0 },
        ]),
      ),
    },
  }
}

/** Every call has 1,000 tokens of input. */
export function richModel({ model }) {
  const said = {
    judge: '{"reason":"It never names the period.","score":0}',
    user: 'But how long do I have?',
    agent: 'Yes, you can.',
  }
  return { content: said[model], inputTokens: 1000 }
}

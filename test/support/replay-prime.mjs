// Acts like `prime-agent` by replaying the recording in $RECORDING. It notes how it was started in `launch.json`.
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'

const args = process.argv.slice(2)
if (args.includes('--version')) {
  console.error('0.7.0')
  process.exit()
}
const { RECORDING, THEN, PRIME_AGENT_CODING_AGENT_DIR: config } = process.env
const flag = (name) => args[args.indexOf(name) + 1]
const read = (...path) => (existsSync(join(...path)) ? readFileSync(join(...path), 'utf8') : null)
const expected = JSON.parse(read(RECORDING, 'expected.json'))
const state = dirname(flag('--session-dir'))
const json = flag('--mode') === 'json'
const launch = {
  args,
  env: process.env,
  stdin: json ? readFileSync(0, 'utf8') : null,
  seesWorkspaceSettings: existsSync('.prime'),
  models: JSON.parse(read(config, 'models.json')),
  settings: JSON.parse(read(config, 'settings.json')),
  harnessState: JSON.parse(read(config, 'harness/harness_state.json')),
}
writeFileSync('launch.json', JSON.stringify(launch))
for (const [name, text] of Object.entries(expected.workspaceFiles)) writeFileSync(name, text)
cpSync(join(RECORDING, 'state'), state, { recursive: true })
process.stderr.write(read(RECORDING, 'stderr.log') ?? '')
// What a test adds: code that sees `state` and `fs`.
if (THEN) new Function('state', 'fs', THEN)(state, await import('node:fs'))

if (json) {
  await new Promise((resolve) => process.stdout.write(read(RECORDING, 'events.jsonl'), resolve))
  if (expected.signal) process.kill(process.pid, expected.signal)
  process.exitCode = expected.exitCode
} else {
  const wire = read(RECORDING, 'acp.jsonl').trim().split('\n').map(JSON.parse)
  const sent = (method) => wire.filter(({ from, message }) => from === 'client' && message.method === method)
  const replyTo = (request) => wire.find(({ from, message }) => from === 'agent' && message.id === request.message.id)
  const send = (message) => console.log(JSON.stringify(message))
  createInterface({ input: process.stdin })
    .on('close', () => process.exit())
    .on('line', async (line) => {
      const { id, method } = JSON.parse(line)
      if (method !== 'session/prompt') return id === undefined || send({ ...replyTo(sent(method)[0]).message, id })
      // Several prompts are played as one, whose reply is that of the last turn that ran.
      const reply = sent(method)
        .map(replyTo)
        .findLast(({ message }) => !/is cancelling/.test(message.error?.data.details))
      let clock = sent(method)[0].ms
      for (const item of wire.filter((item) => item === reply || item.message.method === 'session/update')) {
        await sleep(Math.min(item.ms - clock, 150))
        clock = item.ms
        send(item === reply ? { ...item.message, id } : item.message)
      }
    })
}

import { execFileSync } from 'node:child_process'
import { appendFileSync, readdirSync, statSync } from 'node:fs'
import { expect, test } from 'vitest'
import { Steps } from '../../src/evidence/atif/steps.ts'
import { writeAtif } from '../../src/evidence/atif/write.ts'
import { atif } from '../support/atif-rules.ts'
import { createProject, repository } from '../support/project.ts'

test('a child hangs on the call of its own time, although every call has the same id', () => {
  const steps = new Steps()
  const call = () =>
    steps.add({ session_id: 's', role: 'tool_call', tool_call_id: 'c', tool_name: 't', arguments: {} }, 1)
  steps.delegate('c', 'early')
  call()
  call()
  steps.delegate('c', 'second')
  steps.delegate('never', 'stray')
  call()
  const children = steps
    .close()
    .map(({ observation }) => observation?.results[0].subagent_trajectory_ref[0].trajectory_id)
  expect(children).toEqual(['early', 'second', undefined, 'stray'])
})

const header = {
  sessionId: 's',
  agent: { name: 'a', harness: 'h', version: null, model: null },
  fields: { trajectory_id: 't' },
}
const textOf = (lines) => lines.map((line) => `${typeof line === 'string' ? line : JSON.stringify(line)}\n`).join('')
const start = (session_id, parent_session_id = null, parent_tool_call_id = null) => ({
  session_id,
  role: 'session',
  parent_session_id,
  parent_tool_call_id,
})
const call = (session_id, tool_call_id) => ({
  session_id,
  role: 'tool_call',
  tool_call_id,
  tool_name: 't',
  arguments: {},
})
const result = (session_id, tool_call_id, content) => ({
  session_id,
  role: 'tool_result',
  tool_call_id,
  content,
  is_error: false,
})

function convert(lines) {
  const project = createProject()
  if (lines) project.write({ 'in.jsonl': textOf(lines) })
  writeAtif(project.path('in.jsonl'), project.path('out/atif.json'), header)
  expect(readdirSync(project.path('out'))).toEqual(['atif.json'])
  return atif.parse(JSON.parse(project.read('out/atif.json')))
}

test('a missing trajectory gives one step', () => {
  expect(convert(null).steps).toEqual([{ step_id: 1, source: 'system', message: 'Nothing was recorded.' }])
})

test('damaged and deep lines cost only themselves', () => {
  const deep = `{"session_id":"s","role":"tool_call","tool_call_id":"c","tool_name":"t","arguments":${'['.repeat(1e5)}${']'.repeat(1e5)}}`
  const odd = ['{"cut', 'null', { session_id: 's', role: 'constructor' }, result('s', 'c', { toString: 1 })]
  const { steps } = convert([start('s'), deep, ...odd, result('s', 'c', 'done')])
  expect(steps[0].observation.results[0].content).toBe('done')
  expect(steps.slice(1).map(({ message }) => message.slice(0, 6))).toEqual(['Line 3', 'Line 4', 'Line 5', 'Line 6'])
})

test('a chain of 30,000 sessions loses no words', () => {
  const ids = Array.from({ length: 30_000 }, (_, index) => index)
  const document = convert(
    ids.flatMap((id) => [start(`s${id}`, `s${id - 1}`), { session_id: `s${id}`, role: 'user', content: `<${id}>` }]),
  )
  expect(new Set(JSON.stringify(document).match(/<\d+>/g)).size).toBe(ids.length)
})

test("a parent's call still gets its result after a child's long work, which keeps its order", () => {
  const ids = Array.from({ length: 300 }, (_, index) => String(index))
  const work = ids.flatMap((id) => [call('child', id), result('child', id, 'é'.repeat(100_000))])
  const { steps, subagent_trajectories } = convert([
    start('s'),
    call('s', 'c'),
    start('child', 's', 'c'),
    ...work,
    result('s', 'c', 'done'),
  ])
  expect(steps.map(({ observation }) => observation.results)).toEqual([
    [{ source_call_id: 'c', content: 'done', subagent_trajectory_ref: [{ trajectory_id: 'child' }] }],
  ])
  expect(subagent_trajectories[0].steps.map(({ observation }) => observation.results[0].source_call_id)).toEqual(ids)
})

test('a trajectory may be larger than the heap', () => {
  const project = createProject()
  const [source, target] = [project.path('in.jsonl'), project.path('out.json')]
  const block = textOf(Array(1000).fill({ session_id: 's', role: 'assistant', content: 'x'.repeat(1000) }))
  for (let index = 0; index < 120; index++) appendFileSync(source, block)
  const program = `import { writeAtif } from '${repository}/dist/src/evidence/atif/write.js'
    writeAtif(...${JSON.stringify([source, target, header])})`
  execFileSync(process.execPath, ['--max-old-space-size=64', '--input-type=module', '-e', program])
  expect(statSync(target).size).toBeGreaterThan(120e6)
})

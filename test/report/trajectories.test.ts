import fc from 'fast-check'
import { expect, test } from 'vitest'
import { writeManifest, writeRecord } from '../../src/evidence/run-folder.ts'
import { exportAtif } from '../../src/report/export/atif.ts'
import { SessionTree } from '../../src/report/page/session-tree.ts'
import { newManifest } from '../../src/run/manifest.ts'
import { atif } from '../support/atif-rules.ts'
import { madeUpSuite } from '../support/made-up-run.ts'
import { createProject } from '../support/project.ts'

const session = fc.constantFrom('a', 'b', 'c', 'd')
const call = fc.constantFrom('1', '2', '3')
const roles = ['session', 'user', 'assistant', 'reasoning', 'error', 'tool_call', 'tool_result', 'model_response']

/** Lines in any order, with ids that repeat, parents that form rings, and results and children with no call. */
const trajectories = fc
  .array(
    fc.record({
      session_id: session,
      role: fc.constantFrom(...roles, 'agent_message'),
      parent_session_id: fc.option(session),
      parent_tool_call_id: fc.option(call),
      tool_call_id: call,
      tool_name: fc.constant('tool'),
      arguments: fc.jsonValue({ maxDepth: 1 }),
    }),
    { maxLength: 40, size: 'max' },
  )
  .map((lines) => lines.map((line, index) => ({ ...line, content: `<line ${index}>` })))
const textOf = (lines) => lines.map((line) => `${JSON.stringify(line)}\n`).join('')

test("the page's tree shows each line once, however the text is cut", () => {
  const property = fc.property(trajectories, fc.integer({ min: 1, max: 500 }), (lines, size) => {
    const tree = new SessionTree()
    const text = textOf(lines)
    for (let at = 0; at < text.length; at += size) tree.write(text.slice(at, at + size))
    const shown = ({ lines, children }) => [
      ...lines.flatMap(({ number, result, started = [] }) =>
        [number, result?.number ?? [], ...started.map(shown)].flat(),
      ),
      ...children.filter(({ call }) => !call).flatMap(shown),
    ]
    const wanted = lines.flatMap(({ role }, index) => (role === 'session' ? [] : index + 1))
    expect(tree.roots.flatMap(shown).sort((a, b) => a - b)).toEqual(wanted)
  })
  fc.assert(property, { seed: 1 })
})

test('any trajectory becomes valid ATIF that loses no words, and a damaged line is named', () => {
  const project = createProject()
  const { suite, trials } = madeUpSuite({ open: [[1]] })
  writeManifest(project.root, { ...newManifest('made-up', null, {}), suites: [suite] })
  writeRecord(project.root, trials[0].record)
  const convert = (text: string) => {
    project.write({ 'trials/s/t0/a/open/1/trajectory.jsonl': text })
    exportAtif(project.root, project.path('atif'))
    return project.read('atif/s/t0/a/open/1/trajectory.json')
  }
  const property = fc.property(trajectories, (lines) => {
    const written = convert(textOf(lines))
    atif.parse(JSON.parse(written))
    for (const { role, content } of lines) if (!/session|call|response/.test(role)) expect(written).toContain(content)
  })
  fc.assert(property, { seed: 1 })
  const lines = ['session', 'hologram'].map((role) => ({ session_id: 'a', role }))
  expect(() => convert(textOf(lines))).toThrow('trajectory.jsonl:2: is damaged: unknown role "hologram"')
})

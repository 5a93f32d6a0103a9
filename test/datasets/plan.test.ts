import { stringify } from 'csv-stringify/sync'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { loadProject } from '../../src/config/project.ts'
import { planSuites } from '../../src/plan/index.ts'
import { openDataSet } from '../../src/tasks/dataset/read-rows.ts'
import { answerTask, createProject, SAME_USER } from '../support/project.ts'

const ENTRY = { instruction: '{{q}}', scorers: { exact: { equals: '{{a}}' } } }

async function plan(entry, files = {}) {
  const suite = { tasks: [entry], agents: { a: { harness: 'noop' } }, isolation: SAME_USER }
  const project = createProject({ 's.yaml': typeof entry === 'string' ? entry : suite, ...files })
  const [planned] = await planSuites(await loadProject(project.root), [{ file: project.path('s.yaml') }])
  return planned.cells
}
const planFile = (name, text, more = {}) => plan({ dataset: `./${name}`, ...ENTRY, ...more }, { [name]: text })
const digestsOf = (cells) => cells.map(({ task, verifierDigest }) => [task.id, task.digest, verifierDigest])

describe('a data set', () => {
  test('gives the same tasks in every format, however it was saved', async () => {
    const clean = digestsOf(await planFile('d.jsonl', '{"q":"A, b?\\nC","a":4}\n{"q":"Née","a":"007"}\n'))
    const saved = [
      ['d.jsonl', '\uFEFF{"a":"007","q":"Née"}\r\n\r\n{"q":"A, b?\\nC","a":4}'],
      ['d.json', '[{"q":"A, b?\\nC","a":4},{"q":"Née","a":"007"}]'],
      ['d.csv', 'q,a\n"A, b?\nC",4\nNée,007\n'],
      ['d.CSV', '\uFEFFq;a;;\r\n;;;\r\n"A, b?\r\nC";4;;\r\nNée;007;;\r\n;;;\r\n'],
      ['d.csv', 'sep=|\rq|a\r"A, b?\rC"|4\rNée|007'],
      ['d.csv', ',q,a\n0,"A, b?\nC",4\n1,Née,007\n'],
      ['d.csv', '\nq, a\n"A, b?\nC", 4\nNée, "007"\n'],
      ['d.tsv', 'q\ta\n"A, b?\nC"\t4\nNée\t007\n'],
      ['d.yaml', '- q: |-\n    A, b?\n    C\n  a: 4\n- { q: Née, a: 007 }\n'],
      ['d.ts', 'export default async function* () { yield { q: "A, b?\\nC", a: 4 }; yield { q: "Née", a: "007" } }'],
    ]
    for (const [name, text] of saved) expect(digestsOf(await planFile(name, text)), text).toEqual(clean)
    const inline = `{ tasks: [{ name: d, dataset: [{ q: "A, b?\\nC", a: 4 }, { q: Née, a: 007 }], instruction: "{{q}}",
      scorers: { exact: { equals: "{{a}}" } } }], agents: { a: { harness: noop } } }`
    expect(digestsOf(await plan(inline))).toEqual(clean)
  })

  test('takes a decimal comma only where the comma is no delimiter', async () => {
    const more = { id: '{{q}}', scorers: { n: { number: '{{a}}' } } }
    const clean = digestsOf(await planFile('d.csv', 'q,a\nx,12.5\n', more))
    expect(digestsOf(await planFile('d.csv', 'q;a\nx;12,5\n', more))).toEqual(clean)
    await expect(planFile('d.csv', 'q,a\nx,"12,5"\n', more)).rejects.toThrow('Write decimals with a point.')
  })

  test('reads back any table that is written as CSV', async () => {
    const cell = fc.string({ unit: fc.constantFrom(...'a1 ,;"\n\té😀'), maxLength: 6 })
    const row = fc.record({ first: cell.map((text) => `x${text}`), second: cell }, { noNullPrototype: true })
    const project = createProject()
    const property = fc.asyncProperty(fc.array(row), fc.constantFrom(',', ';', '\t'), async (rows, delimiter) => {
      project.write({ 't.csv': stringify(rows, { header: true, columns: ['first', 'second'], delimiter }) })
      const read = []
      for await (const { fields } of (await openDataSet(project.path('t.csv'))).rows) read.push(fields)
      expect(read).toEqual(rows)
    })
    await fc.assert(property, { seed: 1, numRuns: 200 })
  })

  test("leaves the other tasks' digests alone when a row is edited or added", async () => {
    const before = digestsOf(await planFile('d.csv', 'q,a\none,1\ntwo,2\n'))
    const after = digestsOf(await planFile('d.csv', 'q,a\nnew,0\ntwo,22\none,1\none,1\n'))
    expect(after).toHaveLength(4)
    expect(before.filter((task) => after.some((other) => String(other) === String(task)))).toHaveLength(1)
  })

  test.for([
    ['d.csv', 'q,a\n"one\nline",1\ntwo,2,3\n', 'd.csv:4: row 2 has 3 values, and the header has 2'],
    ['d.csv', 'q,a\none,1\n"two,2\n', 'd.csv: record 3, counting the header, opens a quote'],
    ['d.csv', Buffer.from('q,a\none,1\nNée,2\n', 'latin1'), 'd.csv:3: is not UTF-8 text'],
    ['d.csv', 'q,q\n1,2\n', 'd.csv:1: two columns are named "q"'],
    ['d.csv', 'q,a\none,1\n,1\n', 'd.csv:3: row 2: "q" is empty'],
    ['d.csv', 'q,a\n', 'the data set has no rows'],
    ['d.csv', 'q,a\none,1\ntwo,\n', 'd.csv:3: row 2: in the scorer "exact", "equals" is empty'],
    [
      'd.jsonl',
      '{"q":1,"a":1}\n\n{"q":2,"A":1}',
      'd.jsonl:3: row 2: in the scorer "exact", in "equals", there is no field "a"',
    ],
    ['d.jsonl', '{"q":1,"a":1}\n{"q":2,}', 'd.jsonl:2:8: is not JSON'],
    ['d.json', '[\n{"q":1},\n{"q": oops}]', "d.json:3:7: is not JSON: Unexpected token 'o'"],
    ['d.jsonl', '{"q":1,"a":12345678901234567890}', '"a" has more digits than a number keeps'],
    ['d.json', '{"rows":[]}', 'd.json: must hold a list of rows'],
    ['d.yaml', '- { q: 1, a: 1 }\n- text\n', 'd.yaml:2: row 2 is not a mapping'],
    ['d.xlsx', 'PK', 'is in no known format'],
    [
      'd.mjs',
      'export default function* () { yield { q: 1, a: 1 }; throw new Error("no more") }',
      'd.mjs: at row 2: no more',
    ],
  ])('is refused with its place and the cause: %s %#', async ([name, text, message]) => {
    await expect(planFile(name, text)).rejects.toThrow(message)
  })

  test.for([
    [{ id: '{{a}}' }, 'd.csv:3: row 2: its id "1" is that of row 1 too'],
    [
      { scorers: { n: { number: '{{q}}' } } },
      'row 1: in the scorer "n", in "1,500", the comma may mark decimals or thousands',
    ],
    [{ scorers: { n: { matches: '(' } } }, 'Invalid regular expression'],
    [{ scorers: { n: { equals: 'x', tolerance: 1 } } }, '"tolerance" does not go with "equals"'],
    [{ scorers: { a: { equals: 'x' }, b: { equals: 'y' } } }, 'Name the one that counts'],
    [{ reward: 'exakt' }, 'Did you mean "exact"?'],
    [{ scorers: { j: { judge: 'Be fair.', model: 'openai/gpt-5.5' } } }, 'needs OPENAI_API_KEY'],
    [{ where: { a: 2 } }, '"where" leaves no task. No "a" is 2.'],
    [{ path: './x' }, '"path" does not go with "dataset"'],
  ])('with a faulty entry is refused before anything is spent: %j', async ([more, message]) => {
    await expect(planFile('d.csv', 'q;a\n1,500;1\n2;1\n', more)).rejects.toThrow(message)
  })
})

describe('where and sample', () => {
  const idsOf = (cells) => cells.map(({ task }) => task.id)

  test('choose rows, and a sample changes by no more than the rows that are added', async () => {
    const rows = (count) => Array.from({ length: count }, (_, n) => `${n},1,${n % 3}`).join('\n')
    const more = { id: '{{q}}', where: { kind: [0, 1] }, sample: 20 }
    const few = idsOf(await planFile('d.csv', `q,a,kind\n${rows(3000)}`, more))
    const many = idsOf(await planFile('d.csv', `q,a,kind\n${rows(3300)}`, more))
    expect([few.length, many.length]).toEqual([20, 20])
    expect(few.filter((id) => id.slice(2) % 3 === 2)).toEqual([])
    expect(many.filter((id) => id.slice(2) < 3000 && !few.includes(id))).toEqual([])
  })

  test('choose packages by their metadata', async () => {
    const tagged = (name, tags) => answerTask(`tasks/${name}`, { 'task.toml': `[metadata]\ntags = ${tags}\n` })
    const files = { ...tagged('one', '["a", "b"]'), ...tagged('two', '["c"]') }
    expect(idsOf(await plan({ path: './tasks', where: { tags: 'b' } }, files))).toEqual(['one'])
  })
})

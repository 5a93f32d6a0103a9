import { readFileSync } from 'node:fs'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { linkSkills } from '../../src/evidence/install-skills.ts'
import { readSkill } from '../../src/evidence/skill.ts'
import { readSkillHeader } from '../../src/evidence/skill-header.ts'
import { SkillWatch } from '../../src/trial/skills.ts'
import { tree } from '../environments/boxes.ts'

const header = (folder: string, front: string) => readSkillHeader(`/${folder}/SKILL.md`, `---\n${front}\n---\nBody.\n`)

test.for(['pdf', '2048', 'données', '数据-分析', 'a'.repeat(64), 'null'])('the name %s is as specified', (name) => {
  expect(header(name.normalize('NFD'), `name: ${name}\ndescription: d`)).toMatchObject({ name, departures: [] })
})

test.for([
  ['template', 'name: template-skill\ndescription: d', 'template-skill', "should be the folder's"],
  ['pdf', 'name: PDF Tools\ndescription: d', 'pdf', 'should be lowercase'],
  ['a--b', 'name: a--b\ndescription: d', 'a--b', 'single hyphens'],
  ['pdf', 'name: ../up\ndescription: d', 'pdf', 'should be lowercase'],
  ['pdf', `name: ${'a'.repeat(65)}\ndescription: d`, 'pdf', 'over 64'],
  ['pdf', 'description: d', 'pdf', 'is missing'],
  ['pdf', `name: pdf\ndescription: ${'d'.repeat(1025)}`, 'pdf', 'over 1024'],
  ['pdf', 'name: pdf\ndescription: Use when: asked\nargument-hint: [a] [b]', 'pdf', 'needs quotes'],
])('a skill that bends the specification is read with a notice: %#', ([folder, front, name, notice]) => {
  expect(header(folder, front)).toMatchObject({
    name: folder,
    listedAs: name,
    departures: [expect.stringContaining(notice)],
  })
})

test('whatever name and description are written, the installed copy is YAML with a valid name', () => {
  const words = fc.string({ unit: fc.constantFrom(...'aZ1é-_ :/.[$&'), minLength: 1 })
  const property = fc.property(words, words, (written, more) => {
    const first = header('folder', `name: ${written}\ndescription: d${more}`)
    expect(first.listedAs).toMatch(/^[\p{Ll}\d-]+$/u)
    expect(readSkillHeader(`/${first.listedAs}/SKILL.md`, first.text)).toEqual({
      ...first,
      name: first.listedAs,
      departures: [],
    })
  })
  fc.assert(property, { seed: 1, numRuns: 300 })
})

const TEXT =
  '---\nname: method\ndescription: How to size a culvert.\n---\nFirst find the "design" flow.\nThen check the outlet velocity.\nRound the diameter up.\n'
const FILE = '/aec/skills/method/SKILL.md'
const call = (tool_name, given, content, is_error = false) => [
  { session_id: 's', role: 'tool_call', tool_call_id: '1', tool_name, arguments: given },
  { session_id: 's', role: 'tool_result', tool_call_id: '1', content, is_error },
]
const watching = () => {
  const root = tree({ 'method/SKILL.md': TEXT })
  const skill = readSkill(`${root}/method`)
  return { root, skill, watch: new SkillWatch([skill]) }
}

test.for([
  ['a listing', false, call('bash', { command: 'ls /aec/skills/method' }, 'SKILL.md')],
  ['its size', false, call('bash', { command: `wc ${FILE}` }, `7 20 140 ${FILE}`)],
  ['its front matter', false, call('bash', { command: `head -4 ${FILE}` }, TEXT.split('First')[0])],
  ['a refused read', false, call('Read', { file_path: FILE }, 'Permission denied', true)],
  ['a failed cat', false, call('bash', { command: `cat ${FILE}; true` }, 'No such file')],
  ['a failed skill tool', false, call('Skill', { skill: 'method' }, 'Unknown skill', true)],
  ['a call that never ends', false, call('Skill', { skill: 'method' }, '').slice(0, 1)],
  ['another skill', false, call('Skill', { skill: 'method-two' }, 'Launching')],
  ['a skill tool', true, call('activate_skill', { name: 'method' }, 'Launching')],
  ['a file tool that shows nothing', true, call('read_file', { path: FILE }, '')],
  ['a glob, numbered', true, call('bash', { command: 'cat -n $AEC_SKILLS_DIR/*/*' }, TEXT.replace(/^/gm, ' 1\t'))],
  ['escaped text, then a failure', true, call('repl', { code: 'show()' }, JSON.stringify(TEXT), true)],
  ['a message', true, [{ session_id: 's', role: 'user', content: TEXT }]],
] as const)('after %s, read is %s', ([, read, entries]) => {
  const { watch } = watching()
  for (const entry of entries) watch.observe(entry)
  expect(watch.records).toMatchObject([{ name: 'method', read }])
})

test('putting a skill in HOME is no read of it, but opening it there is', async () => {
  const { root, skill, watch } = watching()
  const { skills } = await watch.install([skill], `${root}/installed`, '/aec/skills')
  await linkSkills(skills, `${root}/home`, '.mine/skills')
  watch.checkAccessTimes(skills, `${root}/probe`)
  const before = watch.records[0].read
  expect(readFileSync(`${root}/home/.mine/skills/method/SKILL.md`, 'utf8')).toBe(TEXT)
  watch.checkAccessTimes(skills, `${root}/probe`)
  // Both are unknown on a file system that keeps no access times.
  expect([before, watch.records[0].read]).toEqual(before === null ? [null, null] : [false, true])
})

// Large skills, mounts and roots are read on other threads. What comes back must be what the main thread would find.
import { expect, test } from 'vitest'
import { needs } from '../support/needs.ts'
import { answerTask, createProject } from '../support/project.ts'

const many = (folder: string) => Object.fromEntries(Array.from({ length: 100 }, (_, n) => [`${folder}/${n}`, 'x']))

test('a large skill is installed, and a large root is searched, digested and pinned', async ({ skip }) => {
  needs(skip, 'bwrap')
  const suite = (isolation: string) => ({
    tasks: ['../tasks'],
    isolation,
    agents: { a: { harness: 'command', command: ['bash', '../agent/main.sh'] } },
    treatments: { guided: { skills: ['../skills/s'] } },
  })
  const project = createProject({
    ...answerTask(),
    ...many('skills/s/data'),
    ...many('agent/data'),
    'skills/s/SKILL.md': '---\nname: s\ndescription: d\n---\n',
    'agent/data/.env': 'secret',
    'agent/lib.py': '',
    'agent/main.sh': 'cd $(dirname $0); cat data/.env data/* $AEC_SKILLS_DIR/s/data/* | wc -c; echo >> lib.py; true',
    'suites/s.yaml': suite('sandbox'),
  })
  await project.aec(['run'])
  expect(project.trialFile(project.records()[0], 'logs/stdout.log').trim()).toBe('200')
  project.write({ 'suites/s.yaml': suite('development_same_user') })
  await project.aec(['run'])
  expect(project.records()[0].evaluation.invalid_reason).toMatchObject({ code: 'input_changed' })
})

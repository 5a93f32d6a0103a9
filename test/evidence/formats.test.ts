import { cpSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { readBaseline } from '../../src/gate/baseline-file.ts'
import { readRun } from '../../src/index.ts'
import { createProject, repository } from '../support/project.ts'

const formats = join(repository, 'test/fixtures/formats')

test.for(readdirSync(formats).filter((name) => name !== 'README.md'))(
  'a run and a baseline of format %s open whole',
  async (name) => {
    const project = createProject()
    cpSync(join(formats, name), project.root, { recursive: true })
    const { records, summary } = await readRun(project.path('run'))
    expect(records).toHaveLength(4)
    expect(records).toMatchObject(project.records('run'))
    const { arms, gate } = JSON.parse(readFileSync(project.path('run/summary.json'), 'utf8')).suites[0]
    expect(summary.suites[0]).toMatchObject({ arms, gate: { verdict: gate.verdict } })
    expect(readBaseline(project.path('baseline.json'))).toMatchObject({ tasks: project.json('baseline.json').tasks })
    expect((await project.aec(['export', 'package', 'run', '--out', 'run.tgz'])).exitCode).toBe(0)
  },
)

test('a format from a later release is refused by name', async () => {
  const project = createProject({ 'run/trials/.keep': '', 'run/manifest.json': { schema: 'aec.run-manifest/99' } })
  await expect(readRun(project.path('run'))).rejects.toThrow('has the format "aec.run-manifest/99"')
})

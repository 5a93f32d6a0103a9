import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { needs } from '../support/needs.ts'
import { repository } from '../support/project.ts'

const files = ['aec.yml', 'aec-sharded.yml'].map((name) => join(repository, 'assets/github', name))

test('the workflows pass actionlint', async ({ skip }) => {
  needs(skip, 'actionlint')
  expect(await execa('actionlint', files, { reject: false })).toMatchObject({ stdout: '', exitCode: 0 })
})

test('every job has the base commit, and keeps its run when it fails', () => {
  for (const { env, jobs } of files.map((file) => parse(readFileSync(file, 'utf8')))) {
    expect(env.AEC_BASELINE_REF).toContain('pull_request.base.sha')
    if (jobs.shard) expect(jobs.gate.if).toBe('always()')
    for (const { steps } of Object.values(jobs)) {
      expect(steps[0].with['fetch-depth']).toBe(0)
      expect(steps.at(-1)).toMatchObject({ uses: expect.stringContaining('upload-artifact'), if: 'always()' })
    }
  }
})

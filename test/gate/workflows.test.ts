import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { needs } from '../support/needs.ts'
import { createProject, repository } from '../support/project.ts'

const files = ['aec.yml', 'aec-sharded.yml'].map((name) => join(repository, 'assets/github', name))

test('the workflows pass actionlint', async ({ skip }) => {
  needs(skip, 'actionlint')
  expect(
    await execa('actionlint', [...files, join(repository, 'assets/github/aec-workers.yml')], { reject: false }),
  ).toMatchObject({ stdout: '', exitCode: 0 })
})

test('every job has the base commit, and keeps its run when it fails', () => {
  for (const { env, jobs } of files.map((file) => parse(readFileSync(file, 'utf8')))) {
    expect(env.AEC_BASELINE_REF).toContain('pull_request.base.sha')
    if (jobs.shard) expect(jobs.gate.if).toBe('always()')
    for (const { steps } of [jobs.gate, jobs.shard ?? []].flat()) {
      expect(steps[0].with['fetch-depth']).toBe(0)
      expect(steps.at(-1)).toMatchObject({ uses: expect.stringContaining('upload-artifact'), if: 'always()' })
    }
  }
})

test('the comment is made once and then edited, and a missing key is explained only where it was the cause', async () => {
  for (const { jobs } of files.map((file) => parse(readFileSync(file, 'utf8')))) {
    const project = createProject({
      'aec-run/summary.md': 'Gate passed',
      // A stand-in, which finds the comment once it has been made.
      'bin/gh':
        '#!/bin/sh\nif [ "$2" = --paginate ]; then cat id 2>/dev/null; else echo "$@" >> calls; echo 7 > id; fi\n',
    })
    const env = {
      PATH: `${project.path('bin')}:${process.env.PATH}`,
      GITHUB_REPOSITORY: 'o/r',
      NUMBER: '3',
      GITHUB_STEP_SUMMARY: 'step',
    }
    const run = async ({ steps }, start) =>
      (await execa('bash', ['-ec', steps.find(({ name }) => name?.startsWith(start)).run], { cwd: project.root, env }))
        .stdout
    await run(jobs.comment, 'Keep')
    await run(jobs.comment, 'Keep')
    expect(project.read('calls').match(/repos\S+/g)).toEqual([
      'repos/o/r/issues/3/comments',
      'repos/o/r/issues/comments/7',
    ])
    expect(project.read('comment.md')).toBe('<!-- vitest-aec -->\nGate passed')
    project.write({ 'aec-run/summary.json': { reason: null } })
    expect(await run(jobs.gate, 'Explain')).toBe('')
    project.write({ 'aec-run/summary.json': { reason: 'needs-key' } })
    expect(await run(jobs.gate, 'Explain')).toContain('Dependabot')
  }
})

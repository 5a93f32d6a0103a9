// What a checkout holds, by real git, in this process.
import { execFileSync } from 'node:child_process'
import { existsSync, mkdtempSync } from 'node:fs'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { checkOut, digestCheckout } from '../../src/environments/workspace/checkout.ts'
import { filterHistory } from '../../src/environments/workspace/filter-history.ts'
import { findHidden } from '../../src/environments/workspace/find-hidden.ts'
import { openPath } from '../../src/environments/workspace/repository.ts'
import { needs } from '../support/needs.ts'
import { createProject, type Project } from '../support/project.ts'
import { EVERYTHING, gitRepository } from './support.ts'

const lines = (word: string, count = 20) => Array.from({ length: count }, (_, index) => `${word} ${index}\n`).join('')

async function workspaceOf(project: Project, repo: string, commit: string, hiddenPaths: string[] = []) {
  const { resolve: _, ...repository } = await openPath(project.path(repo), repo)
  const scratch = mkdtempSync(project.path('node_modules/out-'))
  const hidden = findHidden(
    repository,
    hiddenPaths.map((path) => project.path(path)),
  )
  const order = { repository, commit, hidden, scratch }
  checkOut(order, `${scratch}/w`)
  const sh = (script: string) => execFileSync('sh', ['-c', script], { cwd: `${scratch}/w`, encoding: 'utf8' }).trim()
  return { sh, has: (name: string) => existsSync(`${scratch}/w/${name}`), digest: digestCheckout(order) }
}

test('a checkout has its history, and nothing later', async ({ skip }) => {
  needs(skip, 'git')
  const project = createProject()
  const { git, commit } = gitRepository(project, 'shop')
  commit('first', { 'sum.js': lines('old') })
  const bug = commit('second', { 'sum.js': lines('bug'), 'run.sh': '#!/bin/sh\n' })
  const fix = commit('LATER message', { 'sum.js': `${lines('bug')}LATER fix\n` })
  git('tag', '-a', 'v2', '-m', 'LATER tag')
  git('notes', 'add', '-m', 'LATER note', bug)
  git('replace', bug, fix)
  project.write({ 'shop/sum.js': 'LATER stash' })
  git('stash')
  git('gc', '--aggressive')
  git('clone', '--shared', '.', '../borrower')
  git('worktree', 'add', '../linked')

  for (const repo of ['shop', 'borrower', 'linked']) {
    const { sh } = await workspaceOf(project, repo, bug)
    expect(sh('git rev-parse HEAD; git log --format=%s; git status --short; git fsck --unreachable')).toBe(
      `${bug}\nsecond\nfirst`,
    )
    expect(sh(EVERYTHING)).not.toMatch(new RegExp(`LATER|${fix}|${project.root}`))
    expect(sh('git for-each-ref --format="%(refname)"; git remote; git reflog; ./run.sh')).toBe('refs/heads/main')
  }
  git('replace', '-d', bug)
  git('clone', '--depth=2', `file://${project.path('shop')}`, '../shallow')
  expect((await workspaceOf(project, 'shallow', bug)).sh('git log --format=%s; git fsck')).toBe('second')
})

test('hidden files are in no commit, under any earlier name or content', async ({ skip }) => {
  needs(skip, 'git')
  const project = createProject()
  const { git, commit } = gitRepository(project, 'shop')
  commit('first', { 'sum.js': lines('code'), 'pkg/__init__.py': '\n', 'tests/setup.js': lines('shared') })
  commit('SECRET answers', { 'old "é".jsonl': lines('SECRET row'), 'drafts/a.test.js': lines('SECRET test') })
  commit('more', {
    'old "é".jsonl': lines('SECRET row', 22),
    'backup.txt': lines('SECRET row'),
    'sum.js': lines('code', 21),
  })
  const early = commit('a suite', { 'evals/suite.yaml': 'SECRET: 1\n', 'notes.md': 'notes\n' })
  project.write({ 'shop/evals/hidden/a/tests/setup.js': lines('shared'), 'shop/evals/hidden/a/pkg/__init__.py': '\n' })
  git('mv', 'old "é".jsonl', 'evals/bugs.jsonl')
  git('mv', 'drafts/a.test.js', 'evals/hidden/a/tests')
  const late = commit('move', { 'evals/bugs.jsonl': lines('SECRET row', 24), 'evals/suite.yaml': 'SECRET: 2\n' })
  git('clone', '--bare', '.', '../copy.git')
  project.write({ 'shop/evals/bugs.jsonl': lines('not committed yet') })
  const hidden = ['shop/evals/bugs.jsonl', 'shop/evals/hidden', 'shop/evals/suite.yaml']

  for (const [repo, ref] of [
    ['shop', early],
    ['shop', late],
    ['copy.git', early],
  ]) {
    const { sh } = await workspaceOf(project, repo, ref, hidden)
    expect(sh(EVERYTHING)).not.toContain('SECRET')
    expect(sh('git ls-files; git status --short; git fsck')).toBe('notes.md\npkg/__init__.py\nsum.js\ntests/setup.js')
    expect(sh('git log --format=%s -- sum.js')).toBe('more\nfirst')
  }
  const { digest } = await workspaceOf(project, 'shop', early, hidden)
  commit('another row', { 'evals/bugs.jsonl': lines('SECRET row', 25) })
  expect((await workspaceOf(project, 'shop', early, hidden)).digest).toBe(digest)
  expect((await workspaceOf(project, 'shop', early)).digest).not.toBe(digest)
})

test('a hidden test that is a later state of a visible one leaves that alone, and is kept from a commit that dropped it', async ({
  skip,
}) => {
  needs(skip, 'git')
  const [visible, later] = [lines('test'), `${lines('test')}SECRET\n`]
  const project = createProject({ 'hidden/tests/a.js': later })
  const { git, commit } = gitRepository(project, 'shop')
  const before = commit('bug', { 'tests/a.js': visible })
  const fixed = commit('fix', { 'tests/a.js': later })
  git('rm', 'tests/a.js')
  const dropped = commit('drop', { 'other.js': '1' })
  for (const ref of [before, fixed])
    expect((await workspaceOf(project, 'shop', ref, ['hidden'])).sh('git rev-parse HEAD')).toBe(ref)
  expect((await workspaceOf(project, 'shop', dropped, ['hidden'])).sh(EVERYTHING)).not.toContain('SECRET')
})

test("a commit's message is never read as a part of the stream", () => {
  const pieces = fc.array(fc.constantFrom('M 100644 aa secret', '\n', 'data 3', 'commit x', '\xe9', '"'))
  fc.assert(
    fc.property(pieces, (parts) => {
      const message = parts.join('')
      const stream = (change: string) =>
        `commit refs/heads/main\ndata ${message.length}\n${message}${change}\nM 100644 bb open\n\n`
      const filtered = filterHistory(
        stream('M 100644 aa "s\\303\\251cret\\t"'),
        ({ blob, path }) => blob === 'aa' && path === 's\xc3\xa9cret\t',
      )
      expect(filtered.stream).toBe(stream('D "s\\303\\251cret\\t"'))
    }),
    { seed: 1, numRuns: 200 },
  )
})

import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { hideWorkspaceSettings } from '../../src/harnesses/workspace-settings.ts'
import { folderWith } from '../support/harness.ts'

const FILES = { '.agent/settings.json': 'given', '.agent/rules/a.md': 'rule', 'AGENT.md': 'notes', 'src/main.c': '' }
const NAMES = ['.agent', 'AGENT.md', '.absent']

const hide = (host) =>
  hideWorkspaceSettings({ session: { scene: { workspace: { host } } }, context: { scratch: folderWith() } }, NAMES)
const pathsIn = (folder) => ['.', ...readdirSync(folder, { recursive: true })]
function stampOf(...path) {
  const { mode, mtimeNs } = lstatSync(join(...path), { bigint: true })
  return { mode, microseconds: mtimeNs / 1000n }
}
const stampsIn = (folder) => Object.fromEntries(pathsIn(folder).map((path) => [path, stampOf(folder, path)]))
function oldWorkspace() {
  const workspace = folderWith(FILES)
  for (const path of pathsIn(workspace)) utimesSync(join(workspace, path), 1e9, 1_700_000_000.123457)
  return workspace
}

test('a workspace that the agent did not touch ends as it began, times and modes included', async () => {
  const workspace = oldWorkspace()
  chmodSync(join(workspace, '.agent'), 0o555)
  const before = stampsIn(workspace)
  const restore = await hide(workspace)
  expect(readdirSync(workspace)).toEqual(['src'])
  expect(stampOf(workspace)).toEqual(before['.'])
  await restore()
  expect(stampsIn(workspace)).toEqual(before)
  chmodSync(join(workspace, '.agent'), 0o755)
})

test("the agent's own files, times and modes stay, and the rest comes back around them", async () => {
  const workspace = oldWorkspace()
  const before = stampsIn(workspace)
  const restore = await hide(workspace)
  mkdirSync(join(workspace, '.agent'))
  writeFileSync(join(workspace, '.agent/settings.json'), 'own')
  utimesSync(join(workspace, '.agent'), 5, 5)
  chmodSync(workspace, 0o500)
  const left = stampsIn(workspace)
  await restore()
  expect(stampsIn(workspace)).toEqual({ ...before, ...left })
  expect(readFileSync(join(workspace, '.agent/settings.json'), 'utf8')).toBe('own')
  chmodSync(workspace, 0o700)
})

test('nothing is put back through a link that the agent made', async () => {
  const [workspace, elsewhere] = [oldWorkspace(), folderWith()]
  const restore = await hide(workspace)
  symlinkSync(elsewhere, join(workspace, '.agent'))
  await restore()
  expect(readdirSync(elsewhere)).toEqual([])
  expect(readdirSync(workspace)).toEqual(['.agent', 'AGENT.md', 'src'])
})

test('a workspace that the agent removed stays removed', async () => {
  const workspace = oldWorkspace()
  const restore = await hide(workspace)
  rmSync(workspace, { recursive: true })
  await restore()
  expect(lstatSync(workspace, { throwIfNoEntry: false })).toBeUndefined()
})

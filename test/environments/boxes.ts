import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { text } from 'node:stream/consumers'
import { beforeEach, onTestFinished } from 'vitest'
import type { Box, IsolationMode, Policy } from '../../src/contracts/isolation.ts'
import { chooseIsolation, scratchRoot } from '../../src/environments/index.ts'
import { removeTree } from '../../src/files/remove-tree.ts'
import { needs } from '../support/needs.ts'

export const SANDBOX = 'linux_sandbox'
export const SAME_USER = 'development_same_user'
export const MODES: IsolationMode[] = [SAME_USER, SANDBOX]

/** Skips the tests of the enclosing `describe` where this mode cannot run. */
export function needsMode(mode: IsolationMode) {
  beforeEach(({ skip }) => skipWithout(mode, skip))
}

export function skipWithout(mode: IsolationMode, skip) {
  if (mode === SANDBOX) needs(skip, 'bwrap')
}

/** A temporary folder with these files. Those that start with `#!` are executable. */
export function tree(files: Record<string, string> = {}): string {
  const root = mkdtempSync(join(realpathSync(tmpdir()), 'isolation é '))
  onTestFinished(() => removeTree(root))
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true })
    writeFileSync(join(root, name), content, { mode: content.startsWith('#!') ? 0o755 : 0o644 })
  }
  return root
}

export function policyOf({ at = '/workspace', binds = [], ...given }: Partial<Policy> & { at?: string } = {}): Policy {
  const scratch = mkdtempSync(`${scratchRoot()}/`)
  const cwd = join(scratch, 'w')
  mkdirSync(cwd)
  const nothing = { programs: [], mounts: [], hidden: [], network: [], env: {}, path: [] }
  return { ...nothing, scratch, cwd, binds: [{ host: cwd, at, writable: true }, ...binds], ...given }
}

export async function openBox(mode: IsolationMode, given?: Parameters<typeof policyOf>[0]) {
  const policy = policyOf(given)
  const box = await (await chooseIsolation([mode])).open(policy)
  onTestFinished(() => box.close())
  return Object.assign(box, { workspace: policy.cwd })
}

/** Runs a command, or a line of shell, to its end. */
export async function run(box: Box, command: string | string[], input = '') {
  const program = box.spawn(typeof command === 'string' ? ['sh', '-c', command] : command, { input })
  const [exit, stdout, stderr] = await Promise.all([program.exited, text(program.stdout), text(program.stderr)])
  return { ...exit, stdout, stderr }
}

/** Those of the files that a program in the box can read. */
export async function readable(box: Box, root: string, names: string[]): Promise<string[]> {
  const script = 'root=$1; shift; for name; do cat "$root/$name" >/dev/null 2>&1 && echo "$name"; done'
  return (await run(box, ['sh', '-c', script, 'sh', root, ...names])).stdout.split('\n').filter(Boolean)
}

/** A duration for `sleep` that no other process has. */
export function uniqueSeconds(): string {
  return `60.${process.pid}${Math.random().toString().slice(2, 8)}`
}

/** Live processes whose command line holds the word. */
export function processesWith(word: string): number[] {
  return readdirSync('/proc')
    .map(Number)
    .filter(Boolean)
    .filter((pid) => {
      try {
        return readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(word)
      } catch {
        return false
      }
    })
}

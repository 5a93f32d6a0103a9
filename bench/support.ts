import { once } from 'node:events'
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { execa } from 'execa'

export const repository = fileURLToPath(new URL('..', import.meta.url))
export const AEC = [process.execPath, join(repository, 'dist/src/cli/main.js')]
export const VITEST = [process.execPath, join(repository, 'node_modules/vitest/vitest.mjs'), 'run']

export const AGENT = 'echo 42 > output.md'
export const VERIFIER =
  'read -r answer < /workspace/output.md; [ "$answer" = 42 ]; echo $((1 - $?)) > /logs/verifier/reward.txt'

export const ONE_LINE_TASK = {
  'tasks/t/task.toml': '',
  'tasks/t/instruction.md': 'Answer.',
  'tasks/t/environment/input.txt': 'data',
  'tasks/t/tests/test.sh': VERIFIER,
  'tasks/t/solution/solve.sh': AGENT,
}

export function oneLineSuite(repetitions: number, agent = {}, script = AGENT): object {
  return {
    tasks: ['../tasks'],
    agents: { a: { harness: 'command', command: ['sh', '-c', script], ...agent } },
    repetitions,
  }
}

export function emptyTests(count: number): Record<string, string> {
  return {
    'empty.test.js': `import { test } from 'vitest'\nfor (let i = 0; i < ${count}; i++) test('t' + i, () => {})`,
  }
}

/** A project with this package installed, which is removed at exit. Values are written as JSON, which is also YAML. */
export function scratchProject(files: Record<string, string | object>): string {
  const root = mkdtempSync(join(tmpdir(), 'bench-'))
  process.on('exit', () => rmSync(root, { recursive: true, force: true }))
  const all = {
    'package.json': { type: 'module' },
    'vitest.config.js': "import { aec } from 'vitest-aec/plugin'\nexport default { plugins: [aec()] }",
    ...files,
  }
  for (const [name, content] of Object.entries(all)) {
    mkdirSync(dirname(join(root, name)), { recursive: true })
    writeFileSync(join(root, name), typeof content === 'string' ? content : JSON.stringify(content), { mode: 0o755 })
  }
  mkdirSync(join(root, 'node_modules'))
  symlinkSync(repository, join(root, 'node_modules/vitest-aec'))
  symlinkSync(join(repository, 'node_modules/vitest'), join(root, 'node_modules/vitest'))
  return root
}

/** The command with no network. */
export function offline(command: string[]): string[] {
  return ['unshare', '--net', ...(process.getuid?.() ? ['--map-current-user'] : []), ...command]
}

/** Runs the commands in turns, so that a busy moment hits them alike, and gives each one's median in seconds. */
export async function race<Name extends string>(
  commands: Record<Name, string[]>,
  cwd: string,
  rounds: number,
  env?: Record<string, string>,
): Promise<Record<Name, number>> {
  const entries = Object.entries<string[]>(commands).map(([name, command]) => ({
    name,
    command,
    seconds: [] as number[],
  }))
  for (let round = 0; round < rounds; round++) {
    for (const {
      command: [file = '', ...args],
      seconds,
    } of entries) {
      seconds.push((await execa(file, args, { cwd, env, extendEnv: !env, stdin: 'ignore' })).durationMs / 1000)
    }
  }
  return Object.fromEntries(
    entries.map(({ name, seconds }) => [name, seconds.sort((a, b) => a - b)[rounds >> 1]]),
  ) as Record<Name, number>
}

export function printRace(title: string, seconds: Record<string, number>, base: string): void {
  console.log(title)
  for (const [name, taken] of Object.entries(seconds)) {
    console.log(
      `  ${name.padEnd(34)}${taken.toFixed(2).padStart(7)} s ${(taken / (seconds[base] ?? 1)).toFixed(2).padStart(7)}x`,
    )
  }
}

/** Starts `aec view`, and waits until it listens. */
export async function startViewer(root: string, ...args: string[]): Promise<{ url: URL; stop(): Promise<void> }> {
  const [node = '', ...cli] = AEC
  const viewer = execa(node, [...cli, 'view', ...args], { cwd: root, reject: false })
  const [address] = await once(viewer.stdout, 'data')
  const stop = async (): Promise<void> => {
    viewer.kill()
    await viewer
  }
  return { url: new URL(String(address)), stop }
}

import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { execa } from 'execa'
import { onTestFinished } from 'vitest'
import { stringify } from 'yaml'
import type { TrialRecord } from '../../src/contracts/record.ts'
import { trialFolder } from '../../src/evidence/trial-id.ts'
import { removeTree } from '../../src/files/remove-tree.ts'

export const repository = fileURLToPath(new URL('../..', import.meta.url)).replace(/\/$/, '')
export const SAME_USER = 'development_same_user'

/** Text, or a value that is written as YAML or JSON according to the file's name. A file that starts with `#!` is executable. */
export type Files = Record<string, string | Buffer | object>

/** Among concurrent tests, Vitest's global hook belongs to whichever began last, and may run while another needs its files. */
function whenTestEnds(cleanUp: () => void) {
  onTestFinished(({ task }) => {
    cleanUp()
    if (task.concurrent) throw new Error("A concurrent test must give createProject its own context's onTestFinished.")
  })
}

/** A scratch project with this package installed, which is removed when the test ends. */
export function createProject(files: Files = {}, finished = whenTestEnds) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'project-')))
  finished(() => removeTree(root))
  const path = (...parts: string[]) => join(root, ...parts)
  const read = (name: string) => readFileSync(path(name), 'utf8')
  const write = (more: Files) => {
    for (const [name, content] of Object.entries(more)) {
      const isRaw = typeof content === 'string' || Buffer.isBuffer(content)
      const text = isRaw ? content : name.endsWith('.json') ? JSON.stringify(content) : stringify(content)
      mkdirSync(dirname(path(name)), { recursive: true })
      writeFileSync(path(name), text)
      if (text.slice(0, 2).toString() === '#!') chmodSync(path(name), 0o755)
    }
  }
  const start = (script: string, args: string[], env: Record<string, string | undefined>) =>
    execa(process.execPath, [script, ...args], {
      cwd: root,
      env: { PATH: process.env.PATH, HOME: process.env.HOME, NO_COLOR: '1', ...env },
      extendEnv: false,
      stdin: 'ignore',
      reject: false,
      all: true,
    })
  write({
    'package.json': { type: 'module' },
    'vitest.config.ts': "import { aec } from 'vitest-aec/plugin'\nexport default { plugins: [aec()] }\n",
    ...files,
  })
  mkdirSync(path('node_modules'), { recursive: true })
  symlinkSync(repository, path('node_modules/vitest-aec'))
  symlinkSync(join(repository, 'node_modules/vitest'), path('node_modules/vitest'))

  const LATEST = '.aec/runs/latest'
  return {
    root,
    path,
    read,
    write,
    exists: (name: string) => existsSync(path(name)),
    json: (name: string) => JSON.parse(read(name)),
    /** The real command, with an environment that holds only PATH, HOME and what is given. */
    aec: (args: string[], env = {}) => start(join(repository, 'dist/src/cli/main.js'), args, env),
    vitest: (args: string[], env = {}) => start(join(repository, 'node_modules/vitest/vitest.mjs'), args, env),
    records: (run = LATEST): TrialRecord[] => lines(read(`${run}/records.jsonl`)),
    /** The records in the trials' own folders, which exist before a run ends. */
    stored: (run = LATEST): TrialRecord[] =>
      filesBelow(path(run, 'trials'))
        .filter((file) => file.endsWith('/record.json'))
        .map((file) => JSON.parse(readFileSync(file, 'utf8'))),
    trialFile: (record: TrialRecord, name: string, run = LATEST) =>
      readFileSync(join(trialFolder(path(run), record.trial_id), name), 'utf8'),
    trajectory: (record: TrialRecord, run = LATEST) =>
      lines(readFileSync(join(trialFolder(path(run), record.trial_id), 'trajectory.jsonl'), 'utf8')),
  }
}

export type Project = ReturnType<typeof createProject>

/** A package whose reward is 1 if `output.md` holds 42, 0.5 if it holds 41, and otherwise 0. */
export function answerTask(folder = 'tasks/answer', more: Files = {}): Files {
  const files: Files = {
    'task.toml': '[agent]\ntimeout_sec = 30\n[verifier]\ntimeout_sec = 30\n',
    'instruction.md': 'Write the answer to /workspace/output.md.\n',
    'tests/test.sh':
      'case "$(cat /workspace/output.md 2>/dev/null)" in 42) r=1;; 41) r=0.5;; *) r=0;; esac\necho $r > /logs/verifier/reward.txt\n',
    'solution/solve.sh': 'echo 42 > /workspace/output.md\n',
    ...more,
  }
  return Object.fromEntries(
    Object.entries(files).flatMap(([name, text]) => (text === '' ? [] : [[`${folder}/${name}`, text]])),
  )
}

export function shellAgent(script: string, more = {}) {
  return { harness: 'command', command: ['bash', '-c', script], ...more }
}

export function filesBelow(folder: string): string[] {
  if (!existsSync(folder)) return []
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? filesBelow(join(folder, entry.name)) : [join(folder, entry.name)],
  )
}

function lines(text: string) {
  return text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line))
}

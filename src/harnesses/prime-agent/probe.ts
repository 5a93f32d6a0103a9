import { execFile } from 'node:child_process'
import { mkdtempSync } from 'node:fs'
import { join } from 'node:path'
import { removeSoon, scratchRoot } from '../../environments/index.ts'
import { searchPath } from '../../environments/variables.ts'

const TIMEOUT_MS = 30_000

export interface Answer {
  ok: boolean
  /** Its stdout and stderr, or why it did not run. */
  output: string
}

const answers = new Map<string, Promise<Answer>>()

/** Asks a program one question, away from the user's files and keys. A good answer serves every treatment and suite. */
export function probe(command: string[], env: Record<string, string>): Promise<Answer> {
  const key = JSON.stringify([command, env])
  const answer = answers.get(key) ?? ask(command, env)
  answers.set(key, answer)
  return answer.then((result) => {
    if (!result.ok) answers.delete(key)
    return result
  })
}

/** Not through execa, whose loading would add a fifth to the time of a small run. */
function ask([file = '', ...args]: string[], env: Record<string, string>): Promise<Answer> {
  const home = mkdtempSync(join(scratchRoot(), 'probe-'))
  const options = {
    cwd: home,
    env: { PATH: searchPath(), ...env, HOME: home, TMPDIR: home, PI_OFFLINE: '1', PI_SKIP_VERSION_CHECK: '1' },
    timeout: TIMEOUT_MS,
    killSignal: 'SIGKILL',
    maxBuffer: 64 * 1024,
  } as const
  return new Promise((resolve) => {
    const child = execFile(file, args, options, (error, stdout, stderr) => {
      removeSoon(home)
      resolve({ ok: !error, output: (stdout + stderr).trim() || (error?.message.split('\n')[0] ?? '') })
    })
    child.stdin?.end()
  })
}

import { fork } from 'node:child_process'
import { mkdirSync, openSync, readFileSync, rmSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'
import { PASSING_FILES, readManifest } from '../evidence/run-folder.ts'
import { ConfigError, messageOf } from '../input/errors.ts'
import { print } from './output.ts'

/**
 * Runs this command again in a session of its own, with no terminal. It waits until the run has begun, so that a fault
 * in the configuration still reaches the user, with its exit code.
 */
export async function detach(root: string, json = false): Promise<void> {
  const log = join(root, PASSING_FILES.logs, `${Date.now()}-${process.pid}.log`)
  const output = openLog(log)
  const [, script = '', ...args] = process.argv
  const kept = args.filter((arg) => arg !== '--detach')
  const child = fork(script, kept, { detached: true, stdio: ['ignore', output, output, 'ipc'] })
  // Until then, Ctrl-C is meant for the run.
  process.once('SIGINT', () => child.kill('SIGINT'))
  const folder = await new Promise<string | null>((resolve, reject) =>
    child
      .once('message', resolve)
      .once('error', reject)
      .once('exit', () => resolve(null)),
  )
  if (folder === null) {
    process.stderr.write(readFileSync(log))
    rmSync(log)
    process.exitCode = child.exitCode ?? 130
    return
  }
  if (child.connected) child.disconnect()
  child.unref()
  const { run_id } = readManifest(folder)
  const advice = `Watch it with "aec view", and end it with "aec stop".\nIts output: ${relative('.', log)}\nRun: ${folder}`
  print(json, { run_id, folder, pid: child.pid, log }, `${run_id} is running as process ${child.pid}. ${advice}`)
}

function openLog(file: string): number {
  try {
    mkdirSync(dirname(file), { recursive: true })
    return openSync(file, 'w')
  } catch (error) {
    throw new ConfigError({ file, message: `cannot hold a detached run's output: ${messageOf(error)}` })
  }
}

// What each thread of `pool.ts` runs: the part of scoring that a user's code, or an agent's text, could make endless.
import { Console } from 'node:console'
import { existsSync, readFileSync } from 'node:fs'
import type { JsonObject } from '../contracts/json.ts'
import type { Usage } from '../contracts/record.ts'
import type { TrajectoryEntry } from '../contracts/trajectory.ts'
import { messageOf } from '../input/errors.ts'
import { parseObject } from '../input/json.ts'
import { type Check, faultIn } from './checks.ts'
import { loadOwnScorer } from './load-own.ts'
import { type WorkspaceView, workspaceFiles } from './workspace-files.ts'

// Standard output may be a run's JSON.
globalThis.console = new Console(process.stderr)

export interface OwnJob {
  file: string
  digest: string
  row: JsonObject
  finalText: string
  view: WorkspaceView
  trajectory: string | null
  usage: Usage
}

const loaded = new Map<string, ReturnType<typeof loadOwnScorer>>()

export function check([text, given]: [string, Check]): string | null {
  return faultIn(text, given)
}

export function readFile([view, path]: [WorkspaceView, string]): string | null {
  return workspaceFiles(view).read(path)
}

export function readTrajectory(file: string | null): TrajectoryEntry[] {
  const lines = file && existsSync(file) ? readFileSync(file, 'utf8').split('\n') : []
  return lines.flatMap((line) => (parseObject(line) as TrajectoryEntry | null) ?? [])
}

export async function runOwn(job: OwnJob): Promise<{ result: unknown } | { thrown: string } | { isChanged: true }> {
  const { file, digest, row, finalText, view, usage } = job
  const loading = loaded.get(file + digest) ?? loadOwnScorer(file)
  loaded.set(file + digest, loading)
  const own = await loading.catch(() => null)
  if (own?.digest !== digest) return { isChanged: true }
  let trajectory: TrajectoryEntry[] | undefined
  const input = {
    row,
    finalText,
    usage,
    workspace: workspaceFiles(view),
    get trajectory() {
      trajectory ??= readTrajectory(job.trajectory)
      return trajectory
    },
  }
  try {
    return { result: await own.score(input) }
  } catch (error) {
    const place = String((error as Error)?.stack)
      .split('\n')
      .find((line) => line.includes(`${file}:`))
    return { thrown: [messageOf(error), place?.trim()].filter(Boolean).join(' ') }
  }
}

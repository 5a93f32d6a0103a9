import { readlinkSync } from 'node:fs'
import { connect, type Server, type Socket } from 'node:net'
import { join } from 'node:path'
import type { ControlReply, ControlRequest } from '../contracts/control.ts'
import { LineSplitter } from '../files/line-splitter.ts'
import { LOCK, SOCKET_NAME } from './lock.ts'
import type { Scheduler } from './scheduler.ts'

/** A run's process can be busy for a while, as when it writes the files of a very large run. */
const PATIENCE_MS = 60_000

/** Asks the process that holds a run, over its lock's socket: one line of JSON each way. Null if none holds it. */
export async function askRun(
  folder: string,
  request: ControlRequest,
  { keepsAlive = true } = {},
): Promise<ControlReply | null> {
  let socket: Socket | undefined
  try {
    const path = readlinkSync(join(folder, LOCK))
    // The folder may be someone else's, and its link may lead to any socket.
    if (!SOCKET_NAME.test(path)) return null
    socket = connect(path)
    if (!keepsAlive) socket.unref()
    socket.write(`${JSON.stringify(request)}\n`)
    return JSON.parse(await readLine(socket))
  } catch {
    return null
  } finally {
    socket?.destroy()
  }
}

export function answerRequests(lock: Server, scheduler: Scheduler): void {
  lock.on('connection', async (socket) => {
    try {
      socket.end(`${JSON.stringify(await carryOut(JSON.parse(await readLine(socket)), scheduler))}\n`)
    } catch {
      // One that only asks whether the lock is held says nothing.
      socket.destroy()
    }
  })
}

async function carryOut(request: ControlRequest, scheduler: Scheduler): Promise<ControlReply> {
  let refusal: string | null = null
  if (request.kind === 'stop') scheduler.cancel()
  else if (request.kind !== 'status') {
    const { trial, ...intervention } = request
    const active = scheduler.activeTrials.get(trial)
    refusal = active ? await active.intervene(intervention) : 'the trial is not running'
  }
  const running = await Promise.all([...scheduler.activeTrials.values()].map((active) => active.describe()))
  const { planned, done, spent } = scheduler.progress
  return {
    refusal,
    status: {
      planned,
      done,
      spent_usd: spent,
      charges: [...scheduler.ledger.charges],
      stopping: scheduler.cancelled,
      running,
    },
  }
}

function readLine(socket: Socket): Promise<string> {
  const lines = new LineSplitter()
  return new Promise((resolve, reject) => {
    socket.on('error', reject).on('close', reject)
    socket.setTimeout(PATIENCE_MS, () => socket.destroy())
    socket.on('data', (chunk) => {
      for (const line of lines.push(chunk)) resolve(line ?? '')
    })
  })
}

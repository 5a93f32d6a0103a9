// Follows how much time this process loses, by a heartbeat that runs while any clock needs it.

import { setTimeout as sleep } from 'node:timers/promises'
import { readTurns, type Turns } from './proc.ts'

const BEAT_MS = 50
/** A beat that is late by less is no sign of a pause. */
const SHORTEST_PAUSE_MS = 100
/** A beat that is this late marks a pause, even if we seem to have been at work, as in a frozen virtual machine. */
const LONG_PAUSE_MS = 1000
/** What came in during a pause is read within this time of its end, even on a crowded machine. */
export const BACKLOG_MS = 2000
/** Reading it takes several turns of the event loop: to accept a connection, to read it, and to see it closed. */
const CATCH_UP = { turns: 8, ms: 15 }

/** Totals, which only grow. */
export interface RunnerTime {
  /** Time in which this process stood still: it was stopped or blocked, or the machine slept. */
  pausedMs: number
  /** Time in which it was slow to answer, because it was busy or had no processor. */
  delayedMs: number
}

const lost: RunnerTime = { pausedMs: 0, delayedMs: 0 }
let heartbeat: { timer: NodeJS.Timeout; at: number; readAt: number; turns: Turns } | null = null
let users = 0
/** By `awakeNow`. */
let longPauseAt = -Infinity

/** Keeps the heartbeat going until the returned function is called. */
export function watchRunner(): () => void {
  if (users++ === 0) schedule(performance.now(), readTurns('thread-self'))
  return () => {
    if (--users > 0) return
    clearTimeout(heartbeat?.timer)
    heartbeat = null
  }
}

export function runnerTime(): RunnerTime {
  // After a pause, another timer or a socket may be served before the heartbeat is.
  if (heartbeat && performance.now() - heartbeat.at > BEAT_MS + SHORTEST_PAUSE_MS) beat()
  if (heartbeat) heartbeat.readAt = performance.now()
  return { ...lost }
}

/** As `performance.now()`, but it stands still while this process does. */
export function awakeNow(): number {
  const { pausedMs } = runnerTime()
  return performance.now() - pausedMs
}

/** Whether a long pause has ended since this time of `awakeNow`. */
export function wasPausedSince(time: number): boolean {
  runnerTime()
  return longPauseAt >= time
}

/** Just after a long pause, waits until what came in meanwhile has been read. */
export async function catchUp(): Promise<void> {
  if (!wasPausedSince(awakeNow() - BACKLOG_MS)) return
  for (let turn = 0; turn < CATCH_UP.turns; turn++) await sleep(CATCH_UP.ms)
}

function beat(): void {
  if (!heartbeat) return
  const [now, turns] = [performance.now(), readTurns('thread-self')]
  const lateMs = Math.max(0, now - heartbeat.at - BEAT_MS)
  const waitedMs = Math.max(0, turns.waitedMs - heartbeat.turns.waitedMs)
  const unexplainedMs = lateMs - waitedMs - Math.max(0, turns.ranMs - heartbeat.turns.ranMs)
  if (lateMs >= LONG_PAUSE_MS || unexplainedMs >= SHORTEST_PAUSE_MS) {
    // A pause cannot have begun before the last reading, so `awakeNow` never steps back.
    const pausedMs = Math.min(lateMs, now - heartbeat.readAt)
    lost.pausedMs += pausedMs
    lost.delayedMs += lateMs - pausedMs
  } else lost.delayedMs += Math.max(waitedMs, lateMs >= BEAT_MS ? lateMs : 0)
  if (lateMs >= LONG_PAUSE_MS) longPauseAt = now - lost.pausedMs
  clearTimeout(heartbeat.timer)
  // A reading fails when there is no descriptor left.
  schedule(now, turns.ranMs > 0 ? turns : heartbeat.turns)
}

function schedule(at: number, turns: Turns): void {
  heartbeat = { timer: setTimeout(beat, BEAT_MS).unref(), at, readAt: at, turns }
}

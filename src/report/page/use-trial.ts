import { useRef, useState } from 'preact/hooks'
import type { RunningTrial } from '../../contracts/control.ts'
import { type Evidence, openEvidence, withFile } from './evidence.ts'
import type { Route } from './route.ts'
import type { Scope, Trial } from './run.ts'
import type { Line } from './session-tree.ts'
import { useAsync } from './use-async.ts'
import { type Reading, useTrajectory } from './use-trajectory.tsx'

/** One trial as the page has it. */
export interface OpenTrial {
  trial: Trial
  /** Ends the names under which it keeps its place in the address, since two may stand side by side. */
  side: '' | '2'
  evidence?: Evidence
  fault?: string
  /** Set while it runs, unless an earlier attempt is shown. */
  active?: RunningTrial
  /** Its newest attempt, and the one that is shown if that is an earlier one. */
  attempt?: number
  earlier?: number
  /** True if it had no record at some time while the reader had it open. */
  wasUnfinished: boolean
  reading: Reading
  onPick(path: string, file: File): void
}

/** What the tabs of one trial share. */
export interface Pane extends OpenTrial {
  evidence: Evidence
  route: Route
  /** Beside another trial: the first line in which this one differs. */
  parting?: Line
}

/** Loads a trial's record, and its trajectory once `wantsTrajectory` has been true. */
export function useTrial(
  { run, live }: Scope,
  trial: Trial | undefined,
  {
    route,
    side,
    wantsTrajectory,
  }: {
    route: Route
    side: OpenTrial['side']
    wantsTrajectory(open: Pick<OpenTrial, 'evidence' | 'wasUnfinished'>): boolean
  },
): OpenTrial | null {
  const earlier = (run.served && Number(route[`attempt${side}`])) || undefined
  const current = live?.running.find(({ id }) => id === trial?.id)
  const running = current !== undefined
  const key = `${trial?.id} ${earlier}`
  const { value, fault } = useAsync(
    async () => ({ key, evidence: trial && (await openEvidence(run, trial, running, earlier)) }),
    [key, trial?.attempt, running],
  )
  const [picked, setPicked] = useState<typeof value>()
  const evidence = [picked, value].find((loaded) => loaded?.key === key)?.evidence
  const seen = useRef<{ id?: string; attempt?: number; wasUnfinished: boolean }>({ wasUnfinished: false })
  if (seen.current.id !== trial?.id) seen.current = { id: trial?.id, wasUnfinished: false }
  // Between the end of a trial and the next reading of the records, neither says which attempt it was.
  const attempt = Math.max(current?.state?.attempt ?? 0, trial?.attempt ?? 0, seen.current.attempt ?? 0) || undefined
  const wasUnfinished = seen.current.wasUnfinished || running || trial?.attempt === null
  Object.assign(seen.current, { attempt, wasUnfinished })
  const active = earlier ? undefined : current
  const reading = useTrajectory(evidence, {
    attempt: earlier ?? attempt,
    follows: active !== undefined,
    isWanted: wantsTrajectory({ evidence, wasUnfinished }),
  })
  const onPick = (path: string, file: File): void =>
    setPicked({ key, evidence: evidence && withFile(evidence, path, file) })
  return trial ? { trial, side, evidence, fault, active, attempt, earlier, wasUnfinished, reading, onPick } : null
}

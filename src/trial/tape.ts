import type { Job } from '../contracts/executor.ts'
import type { Suite, Trial } from '../contracts/plan.ts'
import type { TrialRecord, Usage } from '../contracts/record.ts'
import { offThread } from '../files/off-thread.ts'
import { maskableIn } from '../gateway/replay/masks.ts'
import { ReplayTally } from '../gateway/replay/tally.ts'
import { AttemptTape, type TapeSettings } from '../gateway/replay/tape.ts'
import { CAUSES } from '../validity/causes.ts'

const scanner = offThread<typeof import('../gateway/replay/written.ts')>('gateway/replay/written.ts')

const NOTHING_REPLAYED = new ReplayTally()
const scanned = new WeakMap<Suite, Map<string, Promise<string[]>>>()

/** The tape on which an attempt keeps its model calls, and from which it replays earlier ones. */
export function tapeFor(
  job: Job,
  links: Pick<TapeSettings, 'scratch' | 'redact' | 'skipTime' | 'stop'>,
): AttemptTape | undefined {
  const { trial, previous, replay = null } = job
  const { gate } = trial.suite.config
  const { harness, user, scorers } = trial.cell
  // Nobody goes on from a control, or from a single call and its one scorer.
  const isBrief = job.control || (!gate?.baseline && harness.noProcess && !user && scorers.length === 1)
  if (isBrief && !replay) return undefined
  return new AttemptTape({
    folder: job.folder,
    head: { digest: trial.cell.digest, masks: gate?.masks ?? [] },
    rescoring: previous && { keepsJudges: !job.asksAfresh && wasCutOff(previous) },
    order: replay,
    keepsRequests: Boolean(gate?.baseline),
    written: (masks) => writtenIn(trial, masks),
    ...links,
  })
}

/** Judges that have had their say, well or badly, are asked afresh. */
function wasCutOff({ evaluation: { invalid_reason } }: TrialRecord): boolean {
  return invalid_reason !== null && CAUSES[invalid_reason.code].owner !== 'scorer'
}

/** Adds what an attempt replayed to its record. One that only scored `previous` again keeps what that had replayed. */
export function withReplay(
  record: TrialRecord,
  tape: AttemptTape | undefined,
  previous: TrialRecord | null,
): TrialRecord {
  const { usage, evaluation } = record
  const split = (whose: 'agent' | 'others', whole: Usage, earlier?: Usage): Usage =>
    whole.source === 'gateway'
      ? { ...whole, ...(tape?.tally ?? NOTHING_REPLAYED).split(whose, whole.cost_usd, earlier) }
      : whole
  return {
    ...record,
    usage: previous ? usage : split('agent', usage),
    evaluation: {
      ...evaluation,
      usage: evaluation.usage && split('others', evaluation.usage, previous?.evaluation.usage),
    },
    replay: tape?.factsAfter(previous?.replay),
  }
}

/** What looks like noise in the task's, the skills' and the agent's own files and settings, and so must not be masked. */
async function writtenIn({ suite, cell }: Trial, masks: string[]): Promise<Set<string>> {
  const { task, agent, treatment } = cell
  const known = scanned.get(suite) ?? new Map<string, Promise<string[]>>()
  scanned.set(suite, known)
  const scan = (paths: string[]): Promise<string[]> | string[] => {
    if (paths.length === 0) return []
    const key = JSON.stringify([paths, masks])
    if (!known.has(key)) known.set(key, scanner.maskableInFiles(paths, masks))
    return known.get(key) as Promise<string[]>
  }
  const owned = [agent.ownFiles, ...treatment.skills.map(({ files }) => files)].map((pins) =>
    pins.map(({ file }) => file),
  )
  const found = await Promise.all([task.files, ...owned].map(scan))
  const settings = [
    task.instruction,
    treatment.instruction,
    agent.command,
    Object.values(agent.env),
    JSON.stringify(agent.options),
  ]
  return new Set([...found.flat(), ...maskableIn(settings.flat().join('\n'), masks)])
}

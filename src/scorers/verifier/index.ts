import { chmodSync, lstatSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import type { Environment, Placement, Source } from '../../contracts/environment.ts'
import type { Box } from '../../contracts/isolation.ts'
import type { Score, Scorer, ScoringContext } from '../../contracts/scorer.ts'
import { offThread } from '../../files/off-thread.ts'
import { isSmall } from '../../files/size.ts'
import { writeAgentLogs } from './agent-logs.ts'
import {
  crashOf,
  mayDownload,
  type ProgramTerms,
  type RunContext,
  runInBox,
  troublesOf,
  type VerifierEnd,
} from './box.ts'
import { readDetails, readMetrics } from './results.ts'

const BINDS = [
  { folder: 'tests', at: '/tests', writable: true },
  { folder: 'logs', at: '/logs', writable: true },
]

const agentLogs = offThread<typeof import('./agent-logs.ts')>('scorers/verifier/agent-logs.ts')
const logCopier = offThread<typeof import('../../evidence/copy-logs.ts')>('evidence/copy-logs.ts')

export interface Verifier extends ProgramTerms {
  /** Its `tests/`, and the empty folders of `logs/`. */
  source: Source
  /** The script to start, in `tests/`. */
  entry: string
  /** The declared answer file, relative to the workspace. In an image, it may be absolute. */
  answerPath: string | null
}

/** A package's verifier. It runs on the work where that lies, in a box of its own. */
export function verifierScorer(verifier: Verifier, digest: string): Scorer {
  return {
    digest,
    needsHealthCheck: true,
    needsModel: Boolean(verifier.judge),
    changesWork: true,
    async score({ finalText, trajectory }, context) {
      if (mayDownload(verifier))
        await context.environment.warmCaches?.(digest, (untouched) => warm(verifier, untouched, context))
      const placed = await context.environment.place({ source: verifier.source, binds: BINDS })
      try {
        const write = !trajectory.file || isSmall([trajectory.file]) ? writeAgentLogs : agentLogs.writeAgentLogs
        await write(join(placed.root, 'logs', 'agent'), { finalText, trajectory })
        const end = await runVerifier(verifier, placed, context)
        return await scoreOf(verifier, resultsIn(placed), end, context)
      } finally {
        placed.release()
      }
    },
  }
}

/** Runs it only for what it downloads. */
async function warm(verifier: Verifier, environment: Environment, { signal }: ScoringContext): Promise<boolean> {
  const placed = await environment.place({ source: verifier.source, binds: BINDS })
  const evidence = { log: () => ({ write() {} }) }
  const { stopped, traffic } = await runVerifier(verifier, placed, { environment, evidence, signal })
  return !stopped && !traffic?.outage
}

async function runVerifier(verifier: Verifier, placed: Placement, context: RunContext): Promise<VerifierEnd> {
  const program = { binds: placed.binds, tests: join(placed.root, 'tests'), logs: 'verifier/' }
  const run = (command: (box: Box) => string[]): Promise<VerifierEnd> =>
    runInBox(verifier, { ...program, command }, context)
  const script = join(placed.root, 'tests', verifier.entry)
  if (verifier.entry === 'test.sh') return run((box) => context.environment.scriptCommand(box.path(script)))

  // A lone verify.py takes either the answer file and the reward's file, or the workspace.
  const workspace = context.environment.workspace.host
  const results = resultsIn(placed)
  if (verifier.answerPath !== null) {
    const [input, output] = [resolve(workspace, verifier.answerPath), join(results, 'reward.json')]
    const end = await run((box) => [
      'python3',
      box.path(script),
      '--input',
      box.path(input),
      '--output',
      box.path(output),
    ])
    const wroteNothing = reopen(results) && !lstatSync(output, { throwIfNoEntry: false }) && readMetrics(results).fault
    if (end.code !== 0 || !wroteNothing) return end
  }
  return run((box) => ['python3', box.path(script), box.path(workspace)])
}

async function scoreOf(
  verifier: Verifier,
  results: string,
  end: VerifierEnd,
  { evidence }: ScoringContext,
): Promise<Score> {
  const { code } = end
  const troubles = troublesOf(end, verifier)
  if (!reopen(results)) return { ...troubles, metrics: {}, details: null, failure: 'removed /logs/verifier' }
  evidence.add(await logCopier.copyLogs(evidence.destination, results, 'logs/verifier', ['stdout.log', 'stderr.log']))
  const { details, fault: unfit } = readDetails(results)
  if (unfit) evidence.cut('logs/verifier/details.json', `not in the record: ${unfit}`)
  const { metrics, fault } = readMetrics(results)
  const noResult = fault && (code ? `exited with ${code} and ${fault}` : fault)
  return { ...troubles, metrics, details, failure: crashOf(end, verifier) ?? noResult }
}

function resultsIn({ root }: Placement): string {
  return join(root, 'logs', 'verifier')
}

/**
 * The verifier may have run the agent's code, so its folder is no more trusted than the workspace.
 * False if that is gone or replaced; otherwise it can be read again, whatever mode it was left in.
 */
function reopen(results: string): boolean {
  for (const folder of [dirname(results), results]) {
    if (!lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) return false
    chmodSync(folder, 0o755)
  }
  return true
}

// What a package's verifier and a command scorer share: how the program is run, and what its end says.
import type { ModelChoice } from '../../contracts/chat.ts'
import type { Evidence } from '../../contracts/context.ts'
import type { Bind, Box } from '../../contracts/isolation.ts'
import type { Grants } from '../../contracts/plan.ts'
import type { Score, ScoringContext } from '../../contracts/scorer.ts'
import { declaredEnv } from '../../environments/declared-env.ts'
import { hostSecrets } from '../../environments/host-secrets.ts'
import { type ProgramEnd, runProgram } from '../../environments/run-program.ts'
import { InvalidTrial } from '../../validity/invalid-trial.ts'
import { PYTHON_START_UP, toolSettings } from './tool-settings.ts'

/** A shell reports death by a signal as 128 plus its number. */
const DEATH_BY_SIGNAL = { least: 129, most: 159 }

export interface ProgramTerms {
  seconds: number
  env: Record<string, string>
  grants: Grants
  /** The public hosts that it may reach, beside its grants. */
  internet: string[]
  /** Whom it runs as in an image. */
  user: string | null
  /** A model that it may call through the gateway. */
  judge?: ModelChoice
}

interface ScorerProgram {
  command(box: Box): string[]
  binds: Bind[]
  /** The host folder that holds its tests. */
  tests: string
  /** What the names of its logs start with. */
  logs: string
}

/** Without `openModel`, it gets no judge. */
export type RunContext = Pick<ScoringContext, 'environment' | 'signal'> &
  Partial<Pick<ScoringContext, 'openModel'>> & { evidence: Pick<Evidence, 'log'> }
export type VerifierEnd = ProgramEnd & { reached: string[] }

export async function runInBox(
  { grants, internet, user, env: declared, seconds, judge }: ProgramTerms,
  { command, binds, tests, logs }: ScorerProgram,
  { environment, evidence, signal, openModel }: RunContext,
): Promise<VerifierEnd> {
  const { env, path } = declaredEnv(
    declared,
    grants.secrets,
    (text) => environment.relocate(text, binds),
    evidence.log(`${logs}unset-variables.log`),
  )
  const { PYTHONPATH } = { ...(await environment.variablesOfScorers()), ...env }
  const model = judge && (await openModel?.(judge, `${logs}gateway.jsonl`))
  const route = await model?.listen(grants.secrets)
  const run = async (): Promise<VerifierEnd> => {
    const box = await environment.openBox('scorer', {
      binds: [...binds, PYTHON_START_UP],
      programs: [],
      mounts: grants.mounts,
      network: route ? [route.host, ...grants.network] : grants.network,
      internet,
      user,
      env: { ...env, ...hostSecrets(grants.secrets), ...route?.env },
      path,
    })
    const end = await runProgram(box, command(box), {
      stdout: evidence.log(`${logs}stdout.log`),
      stderr: evidence.log(`${logs}stderr.log`),
      input: '',
      signal,
      timeoutMs: seconds * 1000,
      env: toolSettings(box.path(PYTHON_START_UP.host), box.path(tests), PYTHONPATH),
    })
    return { ...end, reached: box.reached.filter((address) => address !== route?.host) }
  }
  let judgeFailure: string | undefined
  const end = await run().finally(async () => {
    judgeFailure = (await model?.close())?.message
  })
  if (signal.aborted) throw new InvalidTrial('cancelled', 'the run was cancelled during verification')
  // The gateway has seen whose fault it was, so no control is needed to tell.
  if (judgeFailure) throw new InvalidTrial('verifier_unhealthy', `the verifier's judge failed: ${judgeFailure}`)
  return end
}

export function mayDownload({ grants, internet }: ProgramTerms): boolean {
  return internet.length > 0 || grants.network.length > 0
}

export function troublesOf(end: VerifierEnd, terms: ProgramTerms): Omit<Score, 'metrics' | 'details'> {
  const { traffic, code, reached, errorTail, givenBackMs } = end
  return {
    exitStatus: code || undefined,
    outage: traffic?.outage ?? undefined,
    unanswered: traffic?.unanswered,
    // The gateway sees every fault of a judge.
    usedServices: terms.judge
      ? reached.length > 0 || (!traffic && mayDownload(terms))
      : (traffic?.reachedOut ?? mayDownload(terms)),
    reached,
    errorTail,
    givenBackMs,
  }
}

/** In words that follow "the verifier". Null if it came to its own end. */
export function crashOf({ stopped, code, signal }: ProgramEnd, { seconds }: ProgramTerms): string | null {
  if (stopped) return `ran past ${seconds} s`
  const isKilled = code === null || (code >= DEATH_BY_SIGNAL.least && code <= DEATH_BY_SIGNAL.most)
  return isKilled ? `exited with ${signal ?? code}` : null
}

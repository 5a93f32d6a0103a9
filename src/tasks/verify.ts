import { chmodSync, lstatSync, mkdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Context } from '../contracts/context.ts'
import type { Bind, Box, Policy } from '../contracts/isolation.ts'
import type { Score } from '../contracts/task.ts'
import { hostSecrets } from '../environments/host-secrets.ts'
import { type ProgramEnd, runProgram } from '../environments/run-program.ts'
import { walk } from '../files/walk.ts'
import { messageOf } from '../input/errors.ts'
import { ownPath } from '../input/own-package.ts'
import { InvalidTrial } from '../validity/invalid-trial.ts'
import { declaredEnv } from './declared-env.ts'
import { requireRoom } from './disk-room.ts'
import { writeFileSet } from './file-set.ts'
import type { FrozenWorkspace } from './freeze.ts'
import type { Package } from './package.ts'
import { pathRewriter } from './path-rewriter.ts'
import { readDetails, readReward } from './reward.ts'
import { imageVariables, workspaceBinds } from './workspace.ts'

const PYTHON_SITE = ownPath('assets', 'verifier-python')

/** Runs a package's verifier on a frozen workspace, in a box of its own that has nothing of the agent's. */
export async function verifyWorkspace(
  pack: Package,
  { folder, outputFault }: FrozenWorkspace,
  context: Context,
): Promise<Score> {
  const { scratch, evidence } = context
  const { isolation, verifier } = context.trial.suite
  const tests = join(scratch, 'tests')
  const results = join(scratch, 'logs', 'verifier')
  mkdirSync(results, { recursive: true })
  const binds: Bind[] = [
    ...workspaceBinds(pack, folder),
    { host: tests, at: '/tests', writable: true },
    { host: join(scratch, 'logs'), at: '/logs', writable: true },
  ]
  const rewrite = pathRewriter(isolation, binds)
  writeFileSet(pack.tests, tests, rewrite)
  const variables = imageVariables(pack, rewrite, declaredEnv(pack.verifierEnv, verifier.secrets, rewrite, evidence))

  const run = async (command: (box: Box) => string[]): Promise<ProgramEnd> => {
    const box = await openVerifierBox(binds, folder, variables, context)
    const logs = { stdout: evidence.log('verifier/stdout.log'), stderr: evidence.log('verifier/stderr.log') }
    return runProgram(box, command(box), {
      ...logs,
      input: '',
      signal: context.signal,
      timeoutMs: pack.verifierSeconds * 1000,
      env: pythonEnv(box, variables.env.PYTHONPATH),
    })
  }
  const script = join(tests, pack.verifier)
  let end: ProgramEnd
  if (pack.verifier === 'test.sh') end = await run((box) => ['bash', box.path(script)])
  else {
    const [input, output] = [join(folder, pack.output), join(results, 'reward.json')]
    end = await run((box) => ['python3', box.path(script), '--input', box.path(input), '--output', box.path(output)])
    // The other convention for a lone verify.py is to take the workspace as its one argument.
    if (
      end.code === 0 &&
      reopen(results) &&
      !lstatSync(output, { throwIfNoEntry: false }) &&
      'fault' in readReward(results)
    ) {
      end = await run((box) => ['python3', box.path(script), box.path(folder)])
    }
  }
  if (context.signal.aborted) throw new InvalidTrial('cancelled', 'the run was cancelled during verification')
  const scored = await score(results, end, pack, context)
  if (scored.verifierFault || (scored.reward === 0 && end.errorTail)) requireRoom(scratch)
  return { ...scored, outputFault }
}

function openVerifierBox(
  binds: Bind[],
  cwd: string,
  { env, path }: Pick<Policy, 'env' | 'path'>,
  { trial, scratch }: Context,
): Promise<Box> {
  const { isolation, verifier, hidden } = trial.suite
  return isolation.open({
    scratch,
    binds: [...binds, { host: PYTHON_SITE, at: '/aec/python' }],
    cwd,
    programs: [],
    mounts: verifier.mounts,
    hidden,
    network: verifier.network,
    env: { ...env, ...hostSecrets(verifier.secrets) },
    path,
  })
}

/** Keeps a file of the agent's, such as `json.py`, from standing in for a module that the verifier imports. */
function pythonEnv(box: Box, own: string | undefined): Record<string, string> {
  const folders = [box.path(PYTHON_SITE), ...(own?.split(':') ?? [])].filter(Boolean)
  return { PYTHONSAFEPATH: '1', PYTHONPATH: folders.join(':'), PYTHONDONTWRITEBYTECODE: '1' }
}

async function score(results: string, end: ProgramEnd, pack: Package, { evidence }: Context): Promise<Score> {
  if (!reopen(results)) return { reward: 0, details: null, verifierFault: 'removed /logs/verifier' }
  try {
    for (const { path, file, dirent } of walk(results)) {
      if (dirent.isFile())
        await evidence.keep(`verifier/${/^std(out|err)\.log(\/|$)/.test(path) ? `own-${path}` : path}`, file)
    }
  } catch (error) {
    evidence.cut('logs/verifier', `could not be read: ${messageOf(error)}`)
  }
  const { details, fault: unfit } = readDetails(results)
  if (unfit) evidence.cut('logs/verifier/details.json', `not in the record: ${unfit}`)
  const written = readReward(results)
  const fault = crashOf(end, pack) ?? ('fault' in written ? written.fault : null)
  return {
    reward: 'reward' in written ? written.reward : 0,
    details,
    verifierFault: fault === null ? undefined : [fault, end.errorTail].filter(Boolean).join(': '),
  }
}

function crashOf({ stopped, code, signal }: ProgramEnd, { verifierSeconds }: Package): string | null {
  if (stopped) return `ran past ${verifierSeconds} s`
  return code === 0 ? null : `exited with ${signal ?? code}`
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

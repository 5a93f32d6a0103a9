import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, join, resolve } from 'node:path'
import which from 'which'
import type { AgentSettings } from '../../contracts/plan.ts'
import { ConfigError } from '../../input/errors.ts'
import { asText } from '../../input/json.ts'
import { probe } from './probe.ts'

const VARIABLE = 'PRIME_AGENT_KERNEL_PYTHON'
/** Prime starts no kernel without all of these. */
const REQUIRED = 'rlm requests httpx yaml tomli dotenv pandas numpy scipy bs4 lxml pydantic tyro'.split(' ')
const CHECK = `import importlib.util, sys
missing = [name for name in sys.argv[1:] if not importlib.util.find_spec(name)]
if missing: sys.exit('it cannot import ' + ', '.join(missing))
import ipykernel
if 'rlm' in sys.argv: import rlm`

/**
 * The Python for Prime's kernel. Left to itself, Prime would download one in every trial, and a broken one shows only
 * as failed cells. `runtime` is the source of Prime's `rlm` package, or null if the program is not Prime itself.
 */
export async function findKernel(
  agent: AgentSettings,
  isPrime: boolean,
  runtime: string | null,
): Promise<string | null> {
  const imports = [agent.env.PYTHONPATH, runtime].filter(Boolean).join(delimiter)
  const faultOf = async (python: string): Promise<string | null> => {
    if (!existsSync(python)) return 'no such file'
    const { ok, output } = await probe([python, '-B', '-c', CHECK, 'ipykernel', ...(isPrime ? REQUIRED : [])], {
      PYTHONPATH: imports,
    })
    return ok ? null : (output.split('\n').at(-1) ?? '')
  }
  const chosen = choice(agent)
  if (chosen) {
    const fault = await faultOf(chosen.python)
    if (fault === null) return chosen.python
    throw new ConfigError(`Prime's kernel Python, ${chosen.python} (from ${chosen.source}), does not work: ${fault}`)
  }
  const onPath = isPrime ? which.sync('python3', { nothrow: true }) : null
  for (const python of [...ownKernels(), ...(onPath ? [onPath] : [])])
    if ((await faultOf(python)) === null) return python
  if (!isPrime) return null
  throw new ConfigError(
    `Prime Agent has no kernel Python. Let Prime run one cell outside a trial, so that it builds one, or set ${VARIABLE} ` +
      `or the option "kernel_python" to a Python that can import ipykernel, ${REQUIRED.slice(1).join(', ')}.`,
  )
}

export async function canImport(python: string, name: string, { env }: AgentSettings): Promise<boolean> {
  const find = `import importlib.util, sys; sys.exit(not importlib.util.find_spec('${name}'))`
  return (await probe([python, '-B', '-c', find], { PYTHONPATH: env.PYTHONPATH ?? '' })).ok
}

function choice({ options, env, folder }: AgentSettings): { python: string; source: string } | null {
  const choices = [
    { path: asText(options.kernel_python), base: folder, source: 'the option "kernel_python"' },
    { path: env[VARIABLE], base: folder, source: `${VARIABLE} in the agent's env` },
    { path: process.env[VARIABLE], base: '.', source: VARIABLE },
  ]
  for (const { path, base, source } of choices) {
    if (!path) continue
    const named = path.includes('/') ? null : which.sync(path, { nothrow: true })
    return { python: named ?? resolve(base, path.replace(/^~(?=\/)/, homedir())), source }
  }
  return null
}

/** Where Prime keeps the environment that it builds for its user. */
function ownKernels(): string[] {
  const { PRIME_AGENT_KERNEL_VENV: chosen, XDG_DATA_HOME: data = join(homedir(), '.local/share') } = process.env
  const folders = chosen
    ? [resolve(chosen)]
    : [join(homedir(), '.prime/agent/kernel-venv'), join(data, 'prime/agent/kernel-venv')]
  return folders.map((folder) => join(folder, 'bin/python'))
}

import { join } from 'node:path'
import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { primeAgent } from '../../src/harnesses/prime-agent/index.ts'
import { agentSettings, folderWith } from '../support/harness.ts'
import { REPLAY, replay } from '../support/prime.ts'

const VARIABLE = 'PRIME_AGENT_KERNEL_PYTHON'
const GOOD = '#!/bin/sh\n'
const BROKEN = '#!/bin/sh\necho "it cannot import ipykernel" >&2; exit 1\n'
const preflight = (settings) => primeAgent.preflight(agentSettings({ model: 'a/b', ...settings }))

/** Prime's layout, behind a launcher script. */
function installed(cli = 'console.error("0.8.0")') {
  const folder = folderWith({
    'pkg/package.json': '{"piConfig":{"name":"prime-agent"}}',
    'pkg/dist/bundle/cli.js': cli,
    'pkg/dist/skills/agent-message/SKILL.md': '',
    'pkg/dist/skills/refine/SKILL.md': '',
    'pkg/dist/prime-agent-runtime/src/rlm/__init__.py': '',
    'prime-agent': `#!/bin/sh\nexec ${process.execPath} "$(dirname "$0")/pkg/dist/bundle/cli.js" "$@"\n`,
  })
  return { folder, command: [join(folder, 'prime-agent')] }
}

beforeEach(() => {
  for (const name of [VARIABLE, 'PRIME_AGENT_KERNEL_VENV', 'XDG_DATA_HOME']) vi.stubEnv(name, undefined)
  vi.stubEnv('HOME', folderWith())
  vi.stubEnv('PATH', `${folderWith({ python3: BROKEN })}:${process.env.PATH}`)
})
afterEach(() => vi.unstubAllEnvs())

test('needs no kernel for a program that only acts like Prime', async () => {
  expect(await preflight({ command: REPLAY })).toMatchObject({
    version: '0.7.0',
    skills: {},
    details: { kernel: null },
  })
})

test('refuses a broken kernel, wherever it is set', async () => {
  const folder = folderWith({ python: BROKEN })
  await expect(preflight({ command: REPLAY, folder, options: { kernel_python: './python' } })).rejects.toThrow(
    /"kernel_python".*cannot import ipykernel/,
  )
  await expect(preflight({ command: REPLAY, env: { [VARIABLE]: '/no/python' } })).rejects.toThrow(/env.*no such file/)
  vi.stubEnv(VARIABLE, join(folder, 'python'))
  await expect(preflight({ command: REPLAY })).rejects.toThrow(VARIABLE)
})

test('refuses a real Prime that would have to download its kernel', async () => {
  await expect(preflight(installed())).rejects.toThrow('has no kernel Python')
})

test("finds a real Prime's skills, runtime and own kernel", async () => {
  const home = folderWith({ '.prime/agent/kernel-venv/bin/python': GOOD })
  vi.stubEnv('HOME', home)
  const { folder, command } = installed()
  const kernel = join(home, '.prime/agent/kernel-venv/bin/python')
  expect(await preflight({ command })).toMatchObject({
    version: '0.8.0',
    programs: [...command, kernel],
    skills: { 'prime:refine': join(folder, 'pkg/dist/skills/refine') },
    details: { kernel, runtime: join(folder, 'pkg/dist/prime-agent-runtime/src') },
  })
})

test.for([
  ['0.8.0', GOOD, ['stdio', 'http']],
  ['0.7.4', GOOD, []],
  ['0.8.0', `#!/bin/sh\ncase "$*" in *"'mcp'"*) exit 1;; esac\n`, []],
])("Prime takes a task's MCP servers by its version and its kernel: %#", async ([version, python, transports]) => {
  vi.stubEnv(VARIABLE, join(folderWith({ python }), 'python'))
  const installation = await preflight(installed(`console.error("${version}")`))
  expect(primeAgent.mcpTransports({ installation })).toEqual(transports)
})

test('refuses a real Prime that does not start, or has no model', async () => {
  vi.stubEnv(VARIABLE, join(folderWith({ python: GOOD }), 'python'))
  await expect(preflight(installed('console.error("needs Node 22"); process.exit(1)'))).rejects.toThrow('needs Node 22')
  await expect(preflight({ ...installed(), model: null })).rejects.toThrow('needs a "model"')
})

test('does not score a real Prime whose kernel fails only in its box', async () => {
  vi.stubEnv(VARIABLE, join(folderWith({ python: GOOD }), 'python'))
  const { command } = installed(`import(${JSON.stringify(REPLAY[1])})`)
  const { fault } = await replay('json-no-kernel', { settings: { command } })
  expect(fault).toMatchObject({ code: 'start_failed', message: expect.stringContaining('missing ipykernel') })
})

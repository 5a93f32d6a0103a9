import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { primeAgent } from '../../src/harnesses/prime-agent/index.ts'
import { formatCandidate, readCandidate } from '../../src/harnesses/refinement/candidate.ts'
import { agentSettings, folderWith } from '../support/harness.ts'
import { REPLAY, replay } from '../support/prime.ts'

const UNITS = { scope: 'global', kind: 'memory', id: 'units', title: 'Units', content: 'kN / m\nand kPa' }
const fileWith = (...entries) => join(folderWith({ 'c.yaml': formatCandidate(entries) }), 'c.yaml')
const under = (name, options, after = '') => replay(name, { settings: { options }, after })
const editing = (code) => `const file = state + '/config/harness/harness_state.json'
  const { entries } = JSON.parse(fs.readFileSync(file)); ${code}; fs.writeFileSync(file, JSON.stringify({ entries }))`

describe.concurrent('refinement modes', () => {
  test('capture keeps what the agent wrote, and proposes nothing', async () => {
    const { kept, launch, fault } = await under('json-compaction', {})
    expect(kept.filter((path) => path.startsWith('logs/refinement/'))).toEqual([
      'logs/refinement/state/config/harness/harness_state.json',
      expect.stringMatching(/session-artifacts\/.*harness_state.json/),
    ])
    expect(launch).toMatchObject({ harnessState: null, settings: {} })
    expect(fault).toBeNull()
  })

  test('a discovered candidate can be declared, and is then installed with automatic refinement off', async () => {
    const candidate = join(
      (await under('json-compaction', { refinement: 'discover' })).folder,
      'logs/refinement/candidate.yaml',
    )
    expect(readCandidate(candidate).map(({ scope, id }) => `${scope} ${id}`)).toEqual([
      'global datum',
      'local rounding',
      'local units',
    ])
    const { launch, fault, agent } = await under('json-artefact', { refinement: 'candidate', candidate })
    expect(launch.settings).toEqual({ autoRefine: { enabled: false } })
    expect(launch.harnessState.entries.memory.rounding.content).toBe('Round to one decimal.')
    expect(agent.installation.files).toContain(candidate)
    expect(fault).toBeNull()
  })

  test.for([
    ['entries.memory.units.updated_at = "later"', undefined],
    ['entries.memory.units.content = "lbf"', 'global memory "units" was edited'],
    ['entries.prompt.cheat = { title: "t", content: "c" }', 'global prompt "cheat" was added'],
    ['delete entries.memory["local:units"]', 'local memory "local:units" was removed'],
    ['fs.appendFileSync(process.env.FILE, "oops")', 'its file was edited'],
  ])('under a candidate, %s', async ([code, drift]) => {
    const candidate = fileWith(UNITS, { ...UNITS, scope: 'local' })
    const settings = { options: { refinement: 'candidate', candidate }, env: { FILE: candidate } }
    const { fault } = await replay('json-artefact', { settings, after: editing(code) })
    expect(fault).toEqual(
      drift ? expect.objectContaining({ code: 'candidate_changed', message: expect.stringContaining(drift) }) : null,
    )
  })

  test('a refinement that Prime announces over ACP invalidates a candidate', async () => {
    const { fault } = await under('acp-compaction', { refinement: 'candidate', candidate: fileWith(UNITS) })
    expect(fault.message).toContain('ran a refinement')
  })

  test.for([
    [{ refinement: 'candidate' }, 'needs the option "candidate"'],
    [{ candidate: [UNITS] }, 'needs "refinement: candidate"'],
    [{ refinement: 'discover', candidate: [UNITS, UNITS] }, /c.yaml:\d+:5: .* is listed twice/],
    [{ refinement: 'candidate', candidate: [{ ...UNITS, content: 'See\n/tmp/x/answer.md' }] }, 'absolute path /tmp/x'],
    [{ refinement: 'candidate', candidate: [{ ...UNITS, content: 'f(/a/g, /b/.test) /dev/null /a/b' }] }, 'path /a/b,'],
    [{ refinement: 'candidate', candidate: [{ ...UNITS, metadata: { key: '[REDACTED]' } }] }, 'redaction marker'],
    [{ refinement: 'candidate', candidate: [{ ...UNITS, kind: 'skill', reference: { import: 'm' } }] }, '"callable"'],
    [{ refinement: 'candidate', candidate: [{ ...UNITS, kind: 'memry' }] }, /c.yaml:5:11: .*Did you mean "memory"/],
  ])('preflight refuses %j', async ([{ candidate, ...options }, message]) => {
    const settings = { command: REPLAY, options: { ...options, candidate: candidate && fileWith(...candidate) } }
    await expect(primeAgent.preflight(agentSettings(settings))).rejects.toThrow(message)
  })
})

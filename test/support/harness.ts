import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { chooseIsolation, scratchRoot } from '../../src/environments/index.ts'
import { Redactor } from '../../src/evidence/redactor.ts'
import { addSpend } from '../../src/evidence/spend.ts'
import { TrialEvidence } from '../../src/evidence/trial-evidence.ts'
import { Interventions } from '../../src/trial/interventions.ts'
import { awaitSession } from '../../src/validity/invalid-trial.ts'

export const SECRET = 'made-up-key-123'

export function folderWith(files = {}) {
  const folder = mkdtempSync(join(scratchRoot(), 'h'))
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    writeFileSync(join(folder, name), text, { mode: 0o755 })
  }
  return folder
}

export function agentSettings(settings) {
  const defaults = {
    name: 'a',
    harness: 'h',
    model: null,
    base_url: null,
    gateway: true,
    allow: { models: [], hosted_tools: [] },
    command: null,
    env: {},
    options: {},
  }
  return { ...defaults, mounts: [], network: [], secrets: [], folder: scratchRoot(), ...settings }
}

/** One session of a harness in a real box with real evidence. The meter stops the agent when `stopAt` says so. */
export async function act(
  harness,
  settings,
  {
    session = {},
    scene = {},
    files = {},
    stopAt = (_usage) => false,
    pausedWhile = (_trajectory) => false,
    onUsage = (_inbox) => {},
  } = {},
) {
  const declared = agentSettings(settings)
  const agent = { ...declared, installation: await harness.preflight(declared), digest: '' }
  const [scratch, workspace, state, folder] = [folderWith(), folderWith(files), folderWith(), folderWith()]
  const trajectory = []
  const evidence = new TrialEvidence(folder, new Redactor([SECRET]), (entry) => trajectory.push(entry))
  const stop = new AbortController()
  const inbox = new Interventions(evidence)
  const clock = { counted: 0, at: performance.now() }
  const meter = {
    get elapsedMs() {
      const now = performance.now()
      if (!pausedWhile(trajectory)) clock.counted += now - clock.at
      clock.at = now
      return clock.counted
    },
    signal: stop.signal,
    usage: null,
    complete: true,
    report(_source, spend) {
      meter.usage = meter.usage ? addSpend(meter.usage, spend) : spend
      onUsage(inbox)
      if (stopAt(meter.usage)) stop.abort()
    },
    markIncomplete() {
      meter.complete = false
    },
  }
  const isolation = await chooseIsolation(['development_same_user'])
  const nothing = { binds: [], programs: [], path: [] }
  const box = await isolation.open({
    ...nothing,
    scratch,
    cwd: workspace,
    mounts: [],
    hidden: [],
    network: [],
    env: agent.env,
  })
  const whole = {
    ...{ id: 'session-1', number: 1, instruction: 'Do it.', skills: [], skillsFolder: scratch, state, model: null },
    scene: { ...nothing, workspace: { host: workspace }, interactive: false, env: {}, mcpServers: [], ...scene },
    ...session,
  }
  const { end, fault } = await awaitSession(
    harness.act(agent, whole, box, { scratch, signal: stop.signal, meter, evidence, inbox }),
  )
  const { artefacts } = await evidence.close()
  const read = (path) => readFileSync(join(folder, path), 'utf8')
  const lines = (path) =>
    read(path)
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
  return {
    end,
    fault,
    meter,
    trajectory,
    workspace,
    folder,
    read,
    lines,
    agent,
    kept: artefacts.map(({ path }) => path),
  }
}

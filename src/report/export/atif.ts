import { existsSync, mkdirSync } from 'node:fs'
import { join, relative } from 'node:path'
import type { JsonObject } from '../../contracts/json.ts'
import type { TrialRecord } from '../../contracts/record.ts'
import type { TrajectoryEntry } from '../../contracts/trajectory.ts'
import { readManifest, readTrials } from '../../evidence/run-folder.ts'
import { trialFolder, trialPath } from '../../evidence/trial-id.ts'
import { readChunks } from '../../files/chunks.ts'
import { LineSplitter } from '../../harnesses/json-lines.ts'
import { ConfigError, messageOf } from '../../input/errors.ts'
import { BufferedFile } from '../buffered-file.ts'
import { metricsOf, type Step, Steps } from './atif-steps.ts'

/** ATIF wants a step in every trajectory. */
const NOTHING: Step = { source: 'system', message: 'Nothing was recorded.' }

interface Session {
  id: string
  name?: string
  steps: Steps
  children: Session[]
}

/** Writes an ATIF v1.8 document for each trial that has a record, laid out as in `trials/`. Gives their number. */
export function exportAtif(run: string, out: string): number {
  let count = 0
  for (const suite of readManifest(run).suites) {
    for (const { id, record } of readTrials(run, suite)) {
      if (!record) continue
      const source = trialFolder(run, id)
      const folder = join(out, relative('trials', trialPath(id)))
      const roots = readSessions(join(source, 'trajectory.jsonl'))
      mkdirSync(folder, { recursive: true })
      const file = new BufferedFile(join(folder, 'trajectory.json'))
      writeDocument(file, record, roots, rootFields(record))
      file.close()
      count++
    }
  }
  return count
}

/** The root sessions, each with its descendants. */
function sessionsOf(entries: Iterable<TrajectoryEntry>): Session[] {
  const sessions = new Map<string, Session>()
  const roots: Session[] = []
  for (const entry of entries) {
    let session = sessions.get(entry.session_id)
    if (!session) {
      const line = entry.role === 'session' ? entry : null
      const parent = sessions.get(line?.parent_session_id ?? '')
      session = { id: entry.session_id, name: line?.name, steps: new Steps(), children: [] }
      sessions.set(session.id, session)
      const siblings = parent?.children ?? roots
      siblings.push(session)
      parent?.steps.delegate(line?.parent_tool_call_id ?? null, session.id)
    }
    if (entry.role !== 'session') session.steps.add(entry)
  }
  for (const { steps } of sessions.values()) steps.close()
  return roots
}

function readSessions(file: string): Session[] {
  let line = 0
  function* entries(): Generator<TrajectoryEntry> {
    const lines = new LineSplitter(Infinity)
    for (const chunk of readChunks(file)) {
      for (const text of lines.push(chunk)) {
        line++
        yield JSON.parse(text ?? '')
      }
    }
  }
  try {
    return existsSync(file) ? sessionsOf(entries()) : []
  } catch (error) {
    throw new ConfigError({ file, line: line || undefined, message: `is damaged: ${messageOf(error)}` })
  }
}

function rootFields(record: TrialRecord): JsonObject {
  const { trial_id, run_id, suite, task, treatment, repetition, isolation, outcome, evaluation, usage, cuts } = record
  return {
    trajectory_id: trial_id,
    final_metrics: metricsOf(usage, 'total_'),
    notes: 'final_metrics covers the agent and all its subagents.',
    extra: {
      aec: { run_id, trial_id, suite, task, treatment, repetition, isolation, outcome, evaluation, usage, cuts },
    },
  }
}

/** A step at a time, since a whole document may be longer than a string can be. A journey's sessions follow each other. */
function writeDocument(file: BufferedFile, record: TrialRecord, sessions: Session[], fields: JsonObject): void {
  const { name, harness, version, model } = record.agent
  const head = {
    schema_version: 'ATIF-v1.8',
    session_id: `${record.run_id}/${record.trial_id}`,
    agent: { name, version: version ?? 'unknown', model_name: model ?? undefined, extra: { harness } },
    ...fields,
  }
  file.write(`${JSON.stringify(head).slice(0, -1)},"steps":[`)
  const steps = sessions.flatMap(({ id, steps }) =>
    sessions.length > 1
      ? steps.list.map((step) => ({ ...step, extra: { ...step.extra, session_id: id } }))
      : steps.list,
  )
  for (const [index, step] of (steps.length > 0 ? steps : [NOTHING]).entries())
    file.write(`${index > 0 ? ',' : ''}\n${JSON.stringify({ step_id: index + 1, ...step })}`)
  const children = sessions.flatMap(({ children }) => children)
  for (const [index, child] of children.entries()) {
    file.write(index > 0 ? ',' : '\n],"subagent_trajectories":[\n')
    const childModel = child.steps.list.find(({ model_name }) => model_name)?.model_name ?? null
    const own = { ...record, agent: { ...record.agent, model: childModel } }
    writeDocument(file, own, [child], {
      trajectory_id: child.id,
      extra: child.name ? { aec: { name: child.name } } : undefined,
    })
  }
  file.write(']}\n')
}

import { existsSync, mkdirSync } from 'node:fs'
import { dirname } from 'node:path'
import type { JsonObject } from '../../contracts/json.ts'
import { BufferedFile } from '../../files/buffered-file.ts'
import { type OnDamage, readEntries } from './entries.ts'
import { type Session, Sessions } from './sessions.ts'
import type { Step } from './steps.ts'

/** ATIF wants a step in every trajectory. */
const NOTHING: Step = { source: 'system', message: 'Nothing was recorded.' }

export interface AtifHeader {
  sessionId: string
  agent: { name: string; harness: string; version: string | null; model: string | null }
  /** More fields of the root document. */
  fields?: JsonObject
}

/**
 * Writes a `trajectory.jsonl` as an ATIF v1.8 document. Memory grows with the longest line, and not with the file.
 * Nothing in the file makes it throw: a damaged line becomes a step that says so, and `onDamage` is told.
 */
export function writeAtif(
  trajectoryFile: string | null,
  outFile: string,
  header: AtifHeader,
  onDamage?: OnDamage,
): void {
  mkdirSync(dirname(outFile), { recursive: true })
  const sessions = new Sessions(`${outFile}.spool`)
  try {
    if (trajectoryFile !== null && existsSync(trajectoryFile)) {
      for (const [entry, length] of readEntries(trajectoryFile, onDamage)) sessions.add(entry, length)
    }
    const file = new BufferedFile(outFile)
    writeDocument(file, header, sessions, sessions.roots)
    file.close()
  } finally {
    sessions.removeSpool()
  }
}

/** One document for the sessions `own`, whose steps follow each other, with their descendants inside it. */
function writeDocument(file: BufferedFile, header: AtifHeader, sessions: Sessions, own: Session[]): void {
  const { name, harness, version, model } = header.agent
  const head = {
    schema_version: 'ATIF-v1.8',
    session_id: header.sessionId,
    agent: { name, version: version ?? 'unknown', model_name: model ?? undefined, extra: { harness } },
    ...header.fields,
  }
  file.write(`${JSON.stringify(head).slice(0, -1)},"steps":[`)
  writeSteps(file, sessions, own)
  for (const [index, child] of own.flatMap(({ children }) => children).entries()) {
    file.write(index > 0 ? ',' : '\n],"subagent_trajectories":[\n')
    const fields = { trajectory_id: child.id, extra: child.name ? { aec: { name: child.name } } : undefined }
    writeDocument(file, { ...header, agent: { ...header.agent, model: child.model }, fields }, sessions, [child])
  }
  file.write(']}\n')
}

function writeSteps(file: BufferedFile, sessions: Sessions, own: Session[]): void {
  let count = 0
  const write = (step: Step): void => {
    count++
    file.write(`${count > 1 ? ',' : ''}\n${JSON.stringify({ step_id: count, ...step })}`)
  }
  for (const session of own) {
    for (const step of sessions.stepsOf(session))
      write(own.length > 1 ? { ...step, extra: { ...step.extra, session_id: session.id } } : step)
  }
  if (count === 0) write(NOTHING)
}

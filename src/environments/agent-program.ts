import type { Context, Evidence } from '../contracts/context.ts'
import type { Session, SessionEnd } from '../contracts/harness.ts'
import type { Box } from '../contracts/isolation.ts'
import type { SessionRecord } from '../contracts/record.ts'
import { runProgram } from './run-program.ts'

export const MAX_FINAL_TEXT_BYTES = 8 * 1024 * 1024

/** A session of a plain program: the instruction is its stdin, and its stdout is its final text. */
export async function runAgentProgram(
  command: string[],
  session: Session,
  box: Box,
  { evidence, meter }: Context,
  env?: Record<string, string>,
): Promise<SessionEnd> {
  const { id, instruction } = session
  const endSession = beginSession(session, evidence)
  const calls = session.model?.traceCalls(session)
  const log = evidence.log('stdout.log')
  const chunks: Uint8Array[] = []
  let bytes = 0
  const write = (chunk: Uint8Array): void => {
    log.write(chunk)
    bytes += chunk.length
    if (bytes <= MAX_FINAL_TEXT_BYTES) chunks.push(chunk)
  }
  const options = { input: instruction, stdout: { write }, stderr: evidence.log('stderr.log'), signal: meter.signal }
  const { code, stopped } = await runProgram(box, command, { ...options, env })

  const oversized = bytes > MAX_FINAL_TEXT_BYTES
  const finalText = oversized ? null : Buffer.concat(chunks).toString()
  if (oversized) evidence.cut('final text', 'left out: stdout is over 8 MiB')
  if (finalText && finalText.trim() !== calls?.lastReply.trim())
    evidence.trace({ session_id: id, role: 'assistant', content: finalText })
  const completion = stopped ? 'cancelled' : code === 0 ? 'end_turn' : null
  return { finalText, completion, providerError: null, exitCode: code, sessions: [endSession(completion)] }
}

/** Starts the trajectory of a session that has no children. The function that it gives makes the session's record. */
export function beginSession({ id, instruction }: Session, evidence: Evidence): (end: string | null) => SessionRecord {
  const root = { parent_session_id: null, parent_tool_call_id: null }
  evidence.trace({ session_id: id, role: 'session', ...root })
  evidence.trace({ session_id: id, role: 'user', content: instruction })
  const started = performance.now()
  return (end) => ({ id, ...root, duration_seconds: Math.round(performance.now() - started) / 1000, usage: null, end })
}

import type { Context } from '../contracts/context.ts'
import type { Session, SessionEnd } from '../contracts/harness.ts'
import type { Box } from '../contracts/isolation.ts'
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
  evidence.trace({ session_id: id, role: 'session', parent_session_id: null, parent_tool_call_id: null })
  evidence.trace({ session_id: id, role: 'user', content: instruction })
  const calls = session.model?.traceCalls(session)
  const log = evidence.log('stdout.log')
  const chunks: Uint8Array[] = []
  let bytes = 0
  const write = (chunk: Uint8Array): void => {
    log.write(chunk)
    bytes += chunk.length
    if (bytes <= MAX_FINAL_TEXT_BYTES) chunks.push(chunk)
  }
  const started = performance.now()
  const options = { input: instruction, stdout: { write }, stderr: evidence.log('stderr.log'), signal: meter.signal }
  const { code, stopped } = await runProgram(box, command, { ...options, env })

  const oversized = bytes > MAX_FINAL_TEXT_BYTES
  const finalText = oversized ? null : Buffer.concat(chunks).toString()
  if (oversized) evidence.cut('final text', 'left out: stdout is over 8 MiB')
  if (finalText && finalText.trim() !== calls?.lastReply.trim())
    evidence.trace({ session_id: id, role: 'assistant', content: finalText })
  const completion = stopped ? 'cancelled' : code === 0 ? 'end_turn' : null
  const duration_seconds = Math.round(performance.now() - started) / 1000
  const root = {
    id,
    parent_session_id: null,
    parent_tool_call_id: null,
    duration_seconds,
    usage: null,
    end: completion,
  }
  return { finalText, completion, providerError: null, exitCode: code, sessions: [root] }
}

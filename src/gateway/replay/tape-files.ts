// A trial's folder has one tape for each attempt in `calls/`. These functions read files, so another thread runs them.

import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { TrialRecord } from '../../contracts/record.ts'
import type { Difference, StoredCall, TapeHead, TapeLine } from '../../contracts/replay.ts'
import { list } from '../../files/paths.ts'
import { parseJson } from '../../input/json.ts'
import { isStall } from '../silence.ts'

export const TAPES = 'calls'

export interface ReadTape {
  head: TapeHead
  calls: StoredCall[]
  difference: Difference | null
  intervened: boolean
}

export interface Beginning {
  folder: string
  /** The trial's digest, and the masks to use unless a tape brings its own. */
  head: TapeHead
  /** The baseline's tape for this trial. */
  baseline: string | null
  /** Set if the attempt only scores earlier work again. */
  rescoring: { keepsJudges: boolean } | null
}

export interface Start {
  /** The new tape, with its head written. */
  file: string
  masks: string[]
  /** The calls to replay, if any. */
  source: (ReadTape & { from: 'baseline' | 'attempt' }) | null
  /** The number of the last call that the new tape holds already. */
  numbered: number
}

/**
 * Begins an attempt's tape, and finds what it can replay: an earlier attempt's calls, or else the baseline's.
 * @public Another thread calls it by name.
 */
export function startTape({ folder, head, rescoring, ...given }: Beginning): Start {
  const baseline = given.baseline ? readTape(given.baseline) : null
  const own = rescoring ? readTape(newestTape(folder)) : unfinishedTape(folder, head.digest)
  let source: Start['source'] = baseline && { ...baseline, difference: null, from: 'baseline' }
  if (own?.calls.some(({ from }) => from !== 'baseline')) source = { ...own, from: 'attempt' }
  const isJudges = ({ caller }: StoredCall): boolean => caller === 'judge'
  if (rescoring && source) source = rescoring.keepsJudges ? { ...source, calls: source.calls.filter(isJudges) } : null
  const { masks } = (rescoring && own?.head) || (source?.head ?? head)
  const kept = rescoring && own ? own.calls.filter((call) => !isJudges(call)) : []
  const lines: TapeLine[] = [{ head: { ...head, masks } }, ...kept.map((call) => ({ call }))]
  if (source?.difference) lines.push({ difference: source.difference })
  mkdirSync(join(folder, TAPES), { recursive: true })
  const file = join(folder, TAPES, `${Math.max(0, ...numbersIn(join(folder, TAPES))) + 1}.jsonl`)
  writeFileSync(file, lines.map((line) => `${JSON.stringify(line)}\n`).join(''))
  return { file, masks, source, numbered: kept.reduce((most, { number }) => Math.max(most, number), 0) }
}

/** The tape of a trial's last attempt. The file may not exist. */
export function newestTape(folder: string): string {
  return tapesIn(folder)[0] ?? join(folder, TAPES, '1.jsonl')
}

export function readTape(file: string): ReadTape | null {
  return existsSync(file) ? parseTape(readFileSync(file, 'utf8')) : null
}

/** A kill may have torn the last line. */
export function parseTape(text: string): ReadTape | null {
  const [first, ...lines] = text.split('\n').flatMap((line) => (parseJson(line) as TapeLine | undefined) ?? [])
  if (!first || !('head' in first)) return null
  return {
    head: first.head,
    calls: lines.flatMap((line) => ('call' in line ? line.call : [])),
    difference: lines.flatMap((line) => ('difference' in line ? line.difference : []))[0] ?? null,
    intervened: lines.some((line) => 'intervened' in line),
  }
}

/** The newest tape that was paid for, as far as it may be replayed. One that only replayed another adds nothing to it. */
function unfinishedTape(folder: string, digest: string): ReadTape | null {
  const shelves = numbersIn(join(folder, 'attempts')).map((number) => join(folder, 'attempts', String(number)))
  let crashes = 0
  let spentLimitMs = Infinity
  for (const place of [folder, ...shelves]) {
    const ending = join(place, 'attempt.json')
    const record = (existsSync(ending) ? parseJson(readFileSync(ending, 'utf8')) : null) as Partial<TrialRecord> | null
    // A result that stood, and one that a person had a hand in, is never continued.
    if (record?.evaluation?.valid || record?.isolation?.intervened) return null
    if (record?.evaluation?.invalid_reason?.code === 'harness_failed') crashes++
    if (record?.outcome?.host_truncation === 'time') spentLimitMs = (record.timing?.agent_seconds ?? Infinity) * 1000
    for (const file of tapesIn(place)) {
      const tape = readTape(file)
      if (tape && (tape.intervened || tape.head.digest !== digest)) return null
      if (!tape?.calls.some(({ from }) => !from)) continue
      const calls = tape.calls.filter(({ reply }) => reply)
      // The last reply may be what broke the harness, and a refusal at the end what ended the attempt.
      if (crashes > 0) calls.pop()
      while ((calls.at(-1)?.reply?.status ?? 0) >= 300) calls.pop()
      return { ...tape, calls: withoutStall(calls, spentLimitMs) }
    }
  }
  return null
}

/** A reply that came after a stall, and so voided an attempt, is given the time of the slowest other one. */
function withoutStall(calls: StoredCall[], limitMs: number): StoredCall[] {
  const [worst, ...others] = calls.filter(({ caller }) => caller === 'agent').sort((a, b) => b.silent_ms - a.silent_ms)
  const usualMs = others.reduce((most, { ms }) => Math.max(most, ms), 0)
  if (!worst || others.length === 0 || !isStall(worst.silent_ms, usualMs, limitMs)) return calls
  return calls.map((call) => (call === worst ? { ...call, first_ms: 0, ms: usualMs, silent_ms: 0 } : call))
}

/** Newest first. */
function tapesIn(folder: string): string[] {
  return numbersIn(join(folder, TAPES)).map((number) => join(folder, TAPES, `${number}.jsonl`))
}

function numbersIn(folder: string): number[] {
  return list(folder)
    .map(({ name }) => Number.parseInt(name, 10))
    .filter(Boolean)
    .sort((a, b) => b - a)
}

import type { AttemptState, Intervention } from '../../contracts/control.ts'
import { parseJson } from '../../input/json.ts'
import { ANSWER_MS, type Connection, within } from './connection.ts'

/** What a scheduler asks of the worker that runs one of its trials. `stop` ends the trial, with no mark of a person's. */
export type Question = { kind: 'state' } | { kind: 'stop' } | { kind: 'intervene'; intervention: Intervention }

export interface Answer {
  state?: AttemptState | null
  /** How many parcels of news the store holds. */
  parcels?: number
  isTaken?: boolean
}

export type Ask = (worker: string, lease: string, question: Question) => Promise<Answer>

interface Message {
  id: number
  from: string
  lease: string
  question: Question
}

/** The answer is empty if the worker gives none in time. */
export async function openQuestions({ key, listen, publish }: Connection, from: string): Promise<Ask> {
  const waiting = new Map<number, (answer: Answer) => void>()
  let serial = 0
  await listen(key('answers', from), (text) => {
    const { id = -1, answer = {} } = (parseJson(text) ?? {}) as { id?: number; answer?: Answer }
    waiting.get(id)?.(answer)
  })
  return async (worker, lease, question) => {
    const id = serial++
    const answered = new Promise<Answer>((resolve) => waiting.set(id, resolve))
    publish(key('questions', worker), JSON.stringify({ id, from, lease, question } satisfies Message))
    const answer = await within(ANSWER_MS, answered)
    waiting.delete(id)
    return answer ?? {}
  }
}

export function answerQuestions(
  { key, listen, publish }: Connection,
  worker: string,
  reply: (lease: string, question: Question) => Promise<Answer> | undefined,
): Promise<void> {
  const answer = async (text: string): Promise<void> => {
    const { id, from, lease, question }: Message = JSON.parse(text)
    publish(key('answers', from), JSON.stringify({ id, answer: await reply(lease, question) }))
  }
  return listen(key('questions', worker), (text) => void answer(text).catch(() => {}))
}

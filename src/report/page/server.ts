import { useEffect, useState } from 'preact/hooks'
import type { Live, PageData, Pulse } from '../page-data.ts'
import { type Run, runOf } from './run.ts'

export const PULSE_MS = 500
/** A run that has ended may yet be resumed. */
const IDLE_MS = 3000

/** Asks `aec view`. A refusal is thrown, with the server's words. */
export async function ask(path: string, query: Record<string, string> = {}, body?: object): Promise<Response> {
  // The token, and the run if it is not the one that the viewer was given.
  const own = Object.fromEntries(new URLSearchParams(location.search))
  const sent = body && { method: 'POST', body: JSON.stringify(body) }
  const response = await fetch(`api/${path}?${new URLSearchParams({ ...own, ...query })}`, sent)
  if (!response.ok) throw new Error(await response.text(), { cause: response.status })
  return response
}

interface Followed {
  run: Run | null
  live: Live | null
  fault: string | null
}

/** The run that the page holds, or else the server's, followed as it changes. */
export function useRun(inline: PageData | null): Followed {
  const [state, setState] = useState<Followed>(() => ({ run: inline && runOf(inline, false), live: null, fault: null }))
  useEffect(() => {
    if (inline) return
    let [known, run]: [string | null, Run | null] = [null, null]
    const follow = async (): Promise<void> => {
      let wait = IDLE_MS
      try {
        const { live, revision }: Pulse = await (await ask('pulse')).json()
        const seen = `${revision} ${live !== null}`
        if (seen !== known) run = runOf(await (await ask('run')).json(), true, live !== null)
        known = seen
        setState((last) => (live || last.live || last.fault || last.run !== run ? { run, live, fault: null } : last))
        if (live) wait = PULSE_MS
      } catch (error) {
        const fault = error instanceof TypeError ? 'aec view no longer answers.' : String((error as Error).message)
        setState((last) => ({ ...last, fault }))
      }
      setTimeout(follow, wait)
    }
    follow()
  }, [inline])
  return state
}

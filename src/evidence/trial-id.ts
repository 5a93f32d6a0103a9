import { join } from 'node:path'

/** Names hold no slash, so an id can be taken apart again, whatever its task's id holds. */
export function trialId(suite: string, task: string, agent: string, treatment: string, repetition: number): string {
  return `${suite}/${task}/${agent}/${treatment}/${repetition}`
}

export function armName({ agent, treatment }: { agent: string; treatment: string }): string {
  return `${agent}/${treatment}`
}

/** A trial's folder in a run. The task is one level, so that no trial's folder lies inside another's. */
export function trialFolder(run: string, id: string): string {
  const [suite = '', ...rest] = id.split('/')
  const task = rest.slice(0, -3).map((part) => part.replace(/[%+]/g, encodeURIComponent))
  return join(run, 'trials', ...[suite, task.join('+'), ...rest.slice(-3)].map((part) => part.replace(/^\./, '%2E')))
}

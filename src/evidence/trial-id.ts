/** Names hold no slash, so an id can be taken apart again, whatever its task's id holds. */
export function trialId(suite: string, task: string, agent: string, treatment: string, repetition: number): string {
  return `${suite}/${task}/${agent}/${treatment}/${repetition}`
}

export function armName({ agent, treatment }: { agent: string; treatment: string }): string {
  return `${agent}/${treatment}`
}

export function trialFolder(run: string, id: string): string {
  return `${run}/${trialPath(id)}`
}

/** A trial's folder in its run. The task is one level, so that no trial's folder lies inside another's. */
export function trialPath(id: string): string {
  const [suite = '', ...rest] = id.split('/')
  const task = rest.slice(0, -3).map((part) => part.replace(/[%+]/g, encodeURIComponent))
  return ['trials', suite, task.join('+'), ...rest.slice(-3)].map((part) => part.replace(/^\./, '%2E')).join('/')
}

/** True for what lies in an agent's output: the one place in a run where links belong, and nothing follows them. */
export function isOutput(path: string): boolean {
  return /^trials(\/[^/]+){5}(\/attempts\/\d+)?\/output\/./s.test(path)
}

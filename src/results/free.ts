/** True for the two harnesses that call no model. They show what a task allows, and are no agents to choose between. */
export function isFree({ harness }: { harness: string }): boolean {
  return harness === 'oracle' || harness === 'noop'
}

import type { VNode } from 'preact'
import { plural } from '../../text/format.ts'
import { Card } from './parts.tsx'
import { href } from './route.ts'
import type { Suite } from './run.ts'
import { Text } from './text.tsx'

/** The failed test cases but for the gate, which has a card of its own. */
export function Failures({
  suite: { name, trials, failedTrials, failed_checks, min_reward },
}: {
  suite: Suite
}): VNode | null {
  if (failedTrials + failed_checks.length === 0) return null
  const low = trials.filter(({ failed, reward }) => failed && reward !== null).length
  const link = (count: number, status: string, why: string): VNode | false =>
    count > 0 && (
      <p>
        <a href={href({ view: 'trials', suite: name, status })}>{plural(count, 'trial')}</a> {why}.
      </p>
    )
  return (
    <Card title="Test cases">
      <p class="verdict bad">Failed</p>
      {link(low, 'below min_reward', `scored below the min_reward of ${min_reward}`)}
      {link(failedTrials - low, 'invalid', 'could not be scored')}
      {failed_checks.map(({ name, message }) => (
        <div key={name}>
          <b>{name}</b>
          <Text text={message} />
        </div>
      ))}
    </Card>
  )
}

import type { VNode } from 'preact'
import { armName } from '../../evidence/trial-id.ts'
import { formatChange } from '../../text/format.ts'
import { effectLines, formatInference } from '../summary-blocks.ts'
import { colourOfArm } from './arms.tsx'
import { Intervals } from './intervals.tsx'
import { Card } from './parts.tsx'
import type { Suite } from './run.ts'

export function Effects({ suite }: { suite: Suite }): VNode {
  const { effects } = suite
  const changes = effects.map((effect) => ({
    name: armName(effect),
    against: effect.control,
    effect: effect.effect,
    interval: effect.interval,
    inner: effect.on_these_tasks.interval,
    colour: colourOfArm(suite, armName(effect)),
    figures: (
      <>
        <b>{formatChange(effect.effect)}</b>
        <span class="hint">these tasks: {formatInference(effect.on_these_tasks)}</span>
        <span class="hint">tasks like these: {formatInference(effect)}</span>
      </>
    ),
  }))
  const sentences = effects.map(({ sentence }) => sentence)
  return (
    <Card
      title="Treatment effects"
      hint="The change in mean reward. The band is on these very tasks, and the line on tasks like these."
    >
      <Intervals label="Change in mean reward" changes={changes} />
      {sentences.map((sentence) => (
        <p key={sentence}>{sentence}</p>
      ))}
      <details>
        <summary>Grounds</summary>
        <p class="hint text">{effectLines(effects).join('\n')}</p>
      </details>
    </Card>
  )
}

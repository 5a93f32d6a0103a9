import type { VNode } from 'preact'
import { openEvidence } from './evidence.ts'
import { Note } from './parts.tsx'
import { hrefWith } from './route.ts'
import type { Run } from './run.ts'
import { Text } from './text.tsx'
import { useAsync } from './use-async.ts'
import type { OpenTrial } from './use-trial.ts'

/** Says that a trial was tried before and why that did not stand, and leads to that attempt. */
export function Attempts({
  run,
  open: { trial, side, attempt = 1, earlier },
}: {
  run: Run
  open: OpenTrial
}): VNode | null {
  const shown = earlier ?? attempt
  const { value: before } = useAsync(
    async () => (run.served && shown > 1 ? openEvidence(run, trial, false, shown - 1) : null),
    [trial.id, shown],
  )
  if (attempt === 1 && !earlier) return null
  const link = (number: number | undefined, text: string): VNode => (
    <a href={hrefWith({ [`attempt${side}`]: number?.toString(), [`line${side}`]: undefined })}>{text}</a>
  )
  const reason = before?.record?.evaluation.invalid_reason
  const fate = reason
    ? `was invalid (${reason.code}): ${reason.message}`
    : before?.record
      ? 'was replaced.'
      : 'was cut off.'
  return (
    <Note>
      <p>
        This is attempt {shown}. {earlier && link(undefined, 'Back to the latest')}
        {!run.served && 'The earlier ones are in attempts/ in its folder, and aec view shows them.'}
      </p>
      {before && <Text text={`Attempt ${shown - 1} ${fate}`} />}
      {before && link(shown - 1, `Read attempt ${shown - 1}`)}
    </Note>
  )
}

import type { VNode } from 'preact'
import { parseObject } from '../../input/json.ts'
import { readEnd, readText } from './evidence.ts'
import { Card } from './parts.tsx'
import { Text } from './text.tsx'
import { useAsync } from './use-async.ts'
import type { Pane } from './use-trial.ts'

const FILE = 'trajectory.jsonl'
const END_BYTES = 200_000

/** What the agent was first asked and what it last said, from the two ends of its trajectory. */
export function Exchange({ evidence }: Pane): VNode | null {
  const { value: [asked, said] = [] } = useAsync(async () => {
    const children = new Set<unknown>(
      evidence.record?.sessions.flatMap(({ id, parent_session_id }) => (parent_session_id ? id : [])),
    )
    const textsOf = (lines: string, role: string): string[] =>
      lines
        .split('\n')
        .map(parseObject)
        .flatMap((line) => (line?.role === role && !children.has(line.session_id) ? String(line.content) : []))
    const [start, end] = await Promise.all([readText(evidence, FILE, END_BYTES), readEnd(evidence, FILE, END_BYTES)])
    return [textsOf(start.text, 'user')[0], textsOf(end.text, 'assistant').at(-1)]
  }, [evidence])
  if (!asked && !said) return null
  return (
    <>
      {said && (
        <Card title="What the agent said last">
          <Text text={said} />
        </Card>
      )}
      {asked && (
        <Card title="What it was asked">
          <Text text={asked} />
        </Card>
      )}
    </>
  )
}

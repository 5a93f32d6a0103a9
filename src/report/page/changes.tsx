import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { plural } from '../../text/format.ts'
import { DIFF_PATH } from '../page-data.ts'
import { changesIn, Diff, type FileChange, StatusBadge } from './diff.tsx'
import { type Evidence, readText } from './evidence.ts'
import { Download, Shortfall } from './file-content.tsx'
import { Fold } from './fold.tsx'
import { Card, Note } from './parts.tsx'
import { isPicture, Picture } from './picture.tsx'
import { hrefWith } from './route.ts'
import { Text } from './text.tsx'
import { useAsync } from './use-async.ts'
import type { Pane } from './use-trial.ts'

const MAX_BYTES = 64_000_000
const STEP_FILES = 200
const OPEN_FILES = 10

export function useChanges(evidence: Evidence): { changes: FileChange[]; read: number; size: number } | undefined {
  return useAsync(async () => {
    const { text, read, size } = await readText(evidence, DIFF_PATH, MAX_BYTES)
    return { changes: changesIn(text), read, size }
  }, [evidence]).value
}

/** What the agent did to its workspace. */
export function Changes(pane: Pane): VNode | null {
  const { frozen, cuts = [] } = pane.evidence.record ?? {}
  const diff = useChanges(pane.evidence)
  const [most, setMost] = useState(STEP_FILES)
  if (!diff) return null
  const { changes, read, size } = diff
  const counts = [...Map.groupBy(changes, ({ status }) => status)].map(
    ([status, { length }]) => `${plural(length, 'file')} ${status}`,
  )
  const outside = (['added', 'changed', 'deleted'] as const).flatMap(
    (kind) => frozen?.outside?.[kind].map((path) => `${kind}: ${path}`) ?? [],
  )
  const cut = cuts.find(({ path }) => path === DIFF_PATH)
  return (
    <Card
      title="Changes"
      hint={counts.join(' · ') || (size === 0 ? 'The agent changed nothing in its workspace.' : undefined)}
    >
      {changes.slice(0, most).map((change, index) => (
        <ChangedFile key={index} {...pane} change={change} open={index < OPEN_FILES} />
      ))}
      {changes.length > most && (
        <button type="button" class="more" onClick={() => setMost(most + STEP_FILES)}>
          Show more ({plural(changes.length - most, 'file')} left)
        </button>
      )}
      {cut && <Note>{cut.reason}.</Note>}
      <Shortfall {...pane} path={DIFF_PATH} read={read} size={size} />
      {size > 0 && read === size && <Download evidence={pane.evidence} path={DIFF_PATH} />}
      {outside.length > 0 && (
        <details>
          <summary>Outside the working directory</summary>
          <Text text={outside.join('\n')} code />
        </details>
      )}
    </Card>
  )
}

function ChangedFile({
  change: { path, status, lines },
  open,
  evidence,
  side,
}: Pane & { change: FileChange; open: boolean }): VNode {
  const file = `output/${path}`
  const isKept = evidence.record?.artefacts.some((artefact) => artefact.path === file)
  const isOurs =
    evidence.record?.frozen?.answer_file?.path === path && evidence.record.frozen.answer_file.written_by === 'runner'
  const count = (sign: string): number => lines?.filter((line) => line.startsWith(sign)).length ?? 0
  const summary = (
    <>
      <code>{path}</code> <StatusBadge status={status} />{' '}
      {lines && (
        <span class="hint">
          +{count('+')} −{count('-')}
          {isOurs && ' · written by the runner, from the final text'}
        </span>
      )}
    </>
  )
  const body = (): VNode => (
    <>
      {isKept && isPicture(path) && <Picture evidence={evidence} path={file} />}
      {lines ? <Diff lines={lines} /> : !isPicture(path) && <p class="hint">This file is not text.</p>}
      {isKept && <a href={hrefWith({ tab: 'files', [`file${side}`]: file })}>Open the file</a>}
    </>
  )
  return (
    <div class="change">
      <Fold summary={summary} open={open} body={body} />
    </div>
  )
}

import type { VNode } from 'preact'
import { useEffect, useMemo, useState } from 'preact/hooks'
import { plural } from '../../text/format.ts'
import type { Evidence } from './evidence.ts'
import { Shortfall } from './file-content.tsx'
import { formatBytes } from './numbers.ts'
import { Note } from './parts.tsx'
import { PULSE_MS } from './server.ts'
import { SessionTree } from './session-tree.ts'
import type { Pane } from './use-trial.ts'

const FILE = 'trajectory.jsonl'
const PART_BYTES = 2_000_000
/** Read unasked. A tab's memory grows with what it has read. */
const STEP_BYTES = 128_000_000

export interface Reading {
  tree: SessionTree
  read: number
  size: number
  /** True once all that can be had for now is read. */
  ended: boolean
  fault?: string
  /** Set while it waits to be asked for more. */
  readOn?: () => void
}

/** Reads a trajectory a part at a time, so that its start shows at once. It goes on from where it was when its trial ends. */
export function useTrajectory(
  evidence: Evidence | undefined,
  { attempt = 1, follows, isWanted }: { attempt?: number; follows: boolean; isWanted: boolean },
): Reading {
  const [restarts, setRestarts] = useState(0)
  const [reading, decoder] = useMemo(
    (): [Reading, TextDecoder] => [{ tree: new SessionTree(), read: 0, size: 0, ended: false }, new TextDecoder()],
    [evidence?.read, attempt, restarts],
  )
  const [most, setMost] = useState(STEP_BYTES)
  const [, redraw] = useState({})
  useEffect(() => {
    let wanted = isWanted
    const readOn = async (): Promise<void> => {
      while (wanted && evidence && reading.read < most) {
        const { bytes, size } = await evidence.read(FILE, reading.read, PART_BYTES)
        if (!wanted) return
        // A new attempt has replaced the file.
        if (size < reading.read) return setRestarts(restarts + 1)
        reading.tree.write(decoder.decode(bytes, { stream: true }))
        reading.read += bytes.byteLength
        reading.size = size
        reading.ended = bytes.byteLength === 0 || reading.read >= size
        redraw({})
        if (reading.ended && !follows) return
        if (reading.ended) await new Promise((resolve) => setTimeout(resolve, PULSE_MS))
      }
    }
    readOn().catch((error: Error) => {
      reading.fault = error.message
      redraw({})
    })
    return () => {
      wanted = false
    }
  }, [reading, follows, isWanted, most])
  return { ...reading, readOn: !reading.ended && reading.read >= most ? () => setMost(most + STEP_BYTES) : undefined }
}

export function ReadingStatus(pane: Pane): VNode {
  const { tree, read, size, ended, fault, readOn } = pane.reading
  return (
    <>
      {fault && <Note>{fault}</Note>}
      {tree.unreadable > 0 && <Note>{plural(tree.unreadable, 'line')} could not be read.</Note>}
      {ended && <Shortfall {...pane} path={FILE} read={read} size={size} />}
      {!ended && read > 0 && !readOn && <progress max={size} value={read} aria-label="Read so far" />}
      {readOn && (
        <button type="button" class="more" onClick={readOn}>
          Read on ({formatBytes(size - read)} left)
        </button>
      )}
    </>
  )
}

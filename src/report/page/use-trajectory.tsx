import type { VNode } from 'preact'
import { useEffect, useMemo, useState } from 'preact/hooks'
import { plural } from '../../text/format.ts'
import { Shortfall } from './files.tsx'
import { formatBytes } from './numbers.ts'
import { Note } from './parts.tsx'
import { PULSE_MS } from './server.ts'
import { SessionTree } from './session-tree.ts'
import type { Pane } from './trial.tsx'

const FILE = 'trajectory.jsonl'
const PART_BYTES = 2_000_000
/** Read unasked. A tab's memory grows with what it has read. */
const STEP_BYTES = 128_000_000

interface Reading {
  tree: SessionTree
  decoder: TextDecoder
  read: number
  size: number
  /** True once all that can be had for now is read. */
  ended: boolean
  fault?: string
}

/** Reads a trajectory a part at a time, so that its start shows at once, and follows it while the trial runs. */
export function useTrajectory(pane: Pane): { tree: SessionTree; ended: boolean; status: VNode } {
  const { evidence, running } = pane
  const [restarts, setRestarts] = useState(0)
  const reading = useMemo(
    (): Reading => ({ tree: new SessionTree(), decoder: new TextDecoder(), read: 0, size: 0, ended: false }),
    [evidence, restarts],
  )
  const [most, setMost] = useState(STEP_BYTES)
  const [, redraw] = useState({})
  useEffect(() => {
    let wanted = true
    const readOn = async (): Promise<void> => {
      while (wanted && reading.read < most) {
        const { bytes, size } = await evidence.read(FILE, reading.read, PART_BYTES)
        if (!wanted) return
        // A new attempt has replaced the file.
        if (size < reading.read) return setRestarts(restarts + 1)
        reading.tree.write(reading.decoder.decode(bytes, { stream: true }))
        reading.read += bytes.byteLength
        reading.size = size
        reading.ended = bytes.byteLength === 0 || reading.read >= size
        redraw({})
        if (reading.ended && !running) return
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
  }, [reading, running, most])

  const { tree, read, size, ended, fault } = reading
  const status = (
    <>
      {fault && <Note>{fault}</Note>}
      {tree.unreadable > 0 && <Note>{plural(tree.unreadable, 'line')} could not be read.</Note>}
      {ended && <Shortfall {...pane} path={FILE} read={read} size={size} />}
      {!ended && read > 0 && read < most && <progress max={size} value={read} aria-label="Read so far" />}
      {!ended && read >= most && (
        <button type="button" class="more" onClick={() => setMost(most + STEP_BYTES)}>
          Read on ({formatBytes(size - read)} left)
        </button>
      )}
    </>
  )
  return { tree, ended, status }
}

import type { VNode } from 'preact'
import { useEffect, useLayoutEffect, useState } from 'preact/hooks'
import type { Pane } from './use-trial.ts'

/** How far above the end the reader has to scroll to stop following. */
const SLACK = 80

/** Keeps the end of a running trial in sight, if the reader asks for that, until they scroll up. */
export function useFollow({ active, reading }: Pane): { isOn: boolean; control: VNode | null } {
  const [isOn, setOn] = useState(false)
  useLayoutEffect(() => {
    if (isOn) scrollTo(0, document.documentElement.scrollHeight)
  }, [isOn, reading.read, active?.state?.output])
  useEffect(() => {
    if (!isOn) return
    let last = scrollY
    const notice = (): void => {
      if (scrollY < last && document.documentElement.scrollHeight - scrollY - innerHeight > SLACK) setOn(false)
      last = scrollY
    }
    addEventListener('scroll', notice)
    return () => removeEventListener('scroll', notice)
  }, [isOn])
  const control = (
    <label class="follow chip">
      <input type="checkbox" checked={isOn} onChange={(event) => setOn(event.currentTarget.checked)} /> Follow the end
    </label>
  )
  return { isOn, control: active ? control : null }
}

import type { ComponentChildren, VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'

/** Its body is made only while it is open. */
export function Fold(props: { summary: ComponentChildren; open: boolean; body(): ComponentChildren }): VNode {
  const [open, setOpen] = useState(props.open)
  useEffect(() => setOpen(props.open), [props.open])
  return (
    <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{props.summary}</summary>
      {open && <div class="folded">{props.body()}</div>}
    </details>
  )
}

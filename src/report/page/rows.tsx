import type { ComponentChildren, VNode } from 'preact'

export interface Row {
  name: ComponentChildren
  /** A second line, such as what it is compared with. */
  detail?: string
  marks: ComponentChildren
  figures: ComponentChildren
}

/** A chart with a named row for each item. Its names and figures are plain text, which wraps and is never cut. */
export function Rows({ label, rows, ticks }: { label: string; rows: Row[]; ticks: string[] }): VNode {
  return (
    <figure class="rows" aria-label={label}>
      {rows.map(({ name, detail, marks, figures }, index) => (
        <div key={index} class="row">
          <div class="name">
            {name} {detail && <span class="hint">{detail}</span>}
          </div>
          <div class="track">{marks}</div>
          <div class="figure">{figures}</div>
        </div>
      ))}
      <figcaption class="row">
        <div class="ticks">
          {ticks.map((tick, index) => (
            <span key={index}>{tick}</span>
          ))}
        </div>
      </figcaption>
    </figure>
  )
}

/** A mark on a row's track, whose ends are at 0 and 1. */
export function Span(props: {
  kind: 'band' | 'whisker' | 'dot' | 'rule' | 'limit'
  from: number
  to?: number
  colour?: string
}): VNode {
  const { kind, from, to = from, colour } = props
  const style = { left: `${Math.min(from, to) * 100}%`, '--length': `${Math.abs(to - from) * 100}%`, color: colour }
  return <span class={kind} style={style} />
}

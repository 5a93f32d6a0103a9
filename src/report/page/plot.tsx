import { type PlotOptions, plot } from '@observablehq/plot'
import type { VNode } from 'preact'
import { useLayoutEffect, useRef } from 'preact/hooks'

const COLOURS = 12
const MIN_WIDTH = 280
const CHARACTER_WIDTH = 6.6

export function colourOf(index: number): string {
  return `var(--series-${index % COLOURS})`
}

interface Props {
  label: string
  options(width: number): PlotOptions
  /** It is drawn again when one of these, or its width, changes. */
  inputs: unknown[]
}

export function Plot({ label, options, inputs }: Props): VNode {
  const holder = useRef<HTMLElement>(null)
  useLayoutEffect(() => {
    const element = holder.current as HTMLElement
    let drawn = 0
    const draw = (): void => {
      const width = Math.max(MIN_WIDTH, element.clientWidth)
      if (width === drawn) return
      drawn = width
      element.replaceChildren(plot({ width, ariaLabel: label, style: { font: 'inherit' }, ...options(width) }))
    }
    draw()
    const observer = new ResizeObserver(() => requestAnimationFrame(draw))
    observer.observe(element)
    return () => observer.disconnect()
  }, inputs)
  return <figure class="plot" ref={holder} />
}

/** An axis of named rows, with the margin that their names need. */
export function rowsAxis(names: string[], width: number, rowHeight: number): PlotOptions {
  const most = Math.floor((width * 0.38) / CHARACTER_WIDTH)
  const tickFormat = (name: string): string => name.replace(/.+/g, (line) => shorten(line, most))
  const lines = names.flatMap((name) => name.split('\n'))
  const longest = lines.reduce((length, line) => Math.max(length, shorten(line, most).length), 0)
  return {
    marginLeft: longest * CHARACTER_WIDTH + 20,
    marginTop: 4,
    marginRight: 20,
    marginBottom: 42,
    height: names.length * rowHeight + 46,
    y: { type: 'band', domain: names, label: null, tickSize: 0, tickPadding: 12, tickFormat },
  }
}

/** Cuts the middle out of the longest parts of a name, since arms differ in their agent or in their treatment. */
function shorten(name: string, most: number): string {
  let short = name
  for (let kept = most; short.length > most && kept > 1; kept--)
    short = name.replace(/[^/]+/g, (part) =>
      part.length > kept + 1 ? `${part.slice(0, Math.ceil(kept / 2))}…${part.slice(-Math.floor(kept / 2))}` : part,
    )
  return short
}

/** For an axis whose label stands below its ticks. */
export const LOWER_LABEL = { labelAnchor: 'center', labelArrow: 'none', labelOffset: 37 } as const

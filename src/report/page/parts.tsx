import type { ComponentChildren, VNode } from 'preact'
import { change, hrefWith, type Route } from './route.ts'

const MANY_COLUMNS = 10

export type Tone = 'good' | 'bad' | 'warn' | 'live' | 'plain'

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>
}

export function Card(props: { title: string; hint?: string; children?: ComponentChildren }): VNode {
  return (
    <section class="card" aria-label={props.title}>
      <h2>{props.title}</h2>
      {props.hint && <p class="hint">{props.hint}</p>}
      {props.children}
    </section>
  )
}

export function Note({ children }: { children: ComponentChildren }): VNode {
  return (
    <div class="note" role="status">
      {children}
    </div>
  )
}

/** Unknown is a dash, never 0. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(facts).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value ?? <span class="dim">-</span>}</dd>
        </div>
      ))}
    </dl>
  )
}

export function Tabs(props: { label: string; tabs: [name: string, link: string, current: boolean][] }): VNode {
  return (
    <nav class="tabs" aria-label={props.label}>
      {props.tabs.map(([name, link, current]) => (
        <a key={name} href={link} aria-current={current ? 'page' : undefined}>
          {name}
        </a>
      ))}
    </nav>
  )
}

/** A search box whose text is kept in the address, under `name`. */
export function Search({ name, value, label }: { name: string; value: string | undefined; label: string }): VNode {
  const onInput = (text: string): void => change({ [name]: text, page: undefined })
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={`${label}  /`}
      value={value ?? ''}
      onInput={(event) => onInput(event.currentTarget.value)}
    />
  )
}

/** A menu whose choice is kept in the address. `clears` are the choices that depend on it. */
export function Menu(props: {
  name: string
  label: string
  none?: string
  values: string[]
  route: Route
  clears?: string[]
}): VNode {
  const { name, label, none, values, route, clears = [] } = props
  const chosen = route[name]
  const cleared = Object.fromEntries(['page', ...clears].map((key) => [key, undefined]))
  return (
    <select
      aria-label={label}
      title={chosen}
      value={chosen ?? (none ? '' : values[0])}
      onChange={(event) => change({ ...cleared, [name]: event.currentTarget.value })}
    >
      {none && <option value="">{none}</option>}
      {[...values, ...(chosen && !values.includes(chosen) ? [chosen] : [])].map((value) => (
        <option key={value} value={value}>
          {value}
        </option>
      ))}
    </select>
  )
}

/** A name and some figures in each row. Where there is no room for columns, each figure gets its own title. */
export function Figures({ head, rows }: { head: string[]; rows: ComponentChildren[][] }): VNode {
  const [name = '', ...figures] = head
  return (
    <div class={figures.length > MANY_COLUMNS ? 'scrolls figures many' : 'scrolls figures'}>
      <table>
        <FiguresHead name={name} figures={figures} />
        <tbody>
          {rows.map(([first, ...cells], row) => (
            <tr key={row}>
              <th scope="row">{first}</th>
              {cells.map((cell, column) => (
                <td key={column} class="number" data-title={figures[column]}>
                  {cell}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  )
}

/** The head of a table with a name and some figures in each row. */
function FiguresHead({ name, figures }: { name: string; figures: string[] }): VNode {
  return (
    <thead>
      <tr>
        <th scope="col">{name}</th>
        {figures.map((title) => (
          <th key={title} scope="col" class="number">
            {title}
          </th>
        ))}
      </tr>
    </thead>
  )
}

export function SortHead(props: {
  name: string
  title: ComponentChildren
  sort: string | undefined
  number?: boolean
}): VNode {
  const { name, sort } = props
  const order = sort === name ? 'ascending' : sort === `-${name}` ? 'descending' : undefined
  return (
    <th scope="col" aria-sort={order} class={props.number ? 'number' : undefined}>
      <a href={hrefWith({ sort: order === 'ascending' ? `-${name}` : name, page: undefined })}>{props.title}</a>
    </th>
  )
}

/** One page of a list, and the links to the others. */
export function paged<Item>(items: Item[], page: string | undefined, size: number): [Item[], VNode | null] {
  const last = Math.max(1, Math.ceil(items.length / size))
  const number = Math.min(last, Math.max(1, Math.floor(Number(page)) || 1))
  const shown = items.slice((number - 1) * size, number * size)
  const link = (to: number, name: string): VNode =>
    to < 1 || to > last ? <span class="dim">{name}</span> : <a href={hrefWith({ page: String(to) })}>{name}</a>
  const pager = (
    <nav class="pager" aria-label="Pages">
      {link(number - 1, '← Previous')}
      <span>
        Page {number} of {last}
      </span>
      {link(number + 1, 'Next →')}
    </nav>
  )
  return [shown, last > 1 ? pager : null]
}

export function Legend({ items }: { items: [name: string, colour: string, dashed?: boolean][] }): VNode {
  return (
    <ul class="legend">
      {items.map(([name, colour, dashed]) => (
        <li key={name}>
          <i class={dashed ? 'dashed' : undefined} style={{ color: colour }} />
          {name}
        </li>
      ))}
    </ul>
  )
}

import type { Estimate, Interval, Spent, TaskMove } from '../contracts/summary.ts'

const MAX_LISTED = 10

export function formatReward(reward: number | null): string {
  return reward?.toFixed(2) ?? '-'
}

/** To three digits, such as 1.23M. */
export function formatCount(count: number | null): string {
  return count?.toLocaleString('en', { notation: 'compact', maximumSignificantDigits: 3 }) ?? '-'
}

export function formatCost(usd: number | null): string {
  return usd === null ? '-' : `$${usd.toFixed(usd > 0 && usd < 0.1 ? 4 : 2)}`
}

export function formatSpent({ usd, complete }: Pick<Spent, 'usd' | 'complete'>): string {
  if (complete) return formatCost(usd)
  return usd > 0 ? `at least ${formatCost(usd)}` : '-'
}

export function formatSeconds(seconds: number | null): string {
  if (seconds === null) return '-'
  if (seconds < 100) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`
  return seconds < 6000 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`
}

/** Text from an agent or a verifier, without the control characters that a terminal would obey. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, '\uFFFD')
}

/** Columns for a terminal. */
export function formatTable(rows: string[][]): string {
  const widths =
    rows[0]?.map((_, column) => rows.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0)) ?? []
  return rows
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n')
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`
}

export function formatChange(change: number | null): string {
  if (change === null) return '-'
  const size = Math.abs(change).toFixed(2)
  return size === '0.00' ? size : `${change > 0 ? '+' : '-'}${size}`
}

export function formatInterval(interval: Interval | null, format: (bound: number) => string): string {
  return interval?.map(format).join(' to ') ?? '-'
}

/** `count` is that of all the moves, of which these may be the first few. */
export function formatMoves(moves: TaskMove[], count: number = moves.length): string {
  const listed = moves.map(({ task, from, to }) => `${task} ${from.toFixed(2)} → ${to.toFixed(2)}`).join(', ')
  return count > moves.length ? `${listed} and ${count - moves.length} more` : listed
}

export function listSome(items: string[]): string {
  const rest = items.length - MAX_LISTED
  return items.slice(0, MAX_LISTED).join(', ') + (rest > 0 ? ` and ${rest} more` : '')
}

/** Any finite number, to two decimals or three digits. */
export function formatMetric(value: number | null): string {
  if (value === null) return '-'
  const size = Math.abs(value)
  if (size >= 1e15 || (size > 0 && size < 0.01)) return value.toExponential(1)
  return size < 100 ? value.toFixed(2) : size < 1e5 ? value.toFixed(0) : formatCount(value)
}

export function formatEstimate({ mean, interval }: Estimate, format: (value: number | null) => string): string {
  return format(mean) + (interval ? ` (${formatInterval(interval, format)})` : '')
}

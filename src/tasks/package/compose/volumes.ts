import type { ServiceTable } from './schema.ts'

export interface Mount {
  kind: string
  /** Empty for a volume with no name. */
  source: string
  at: string
  writable: boolean
}

/** A service's `volumes`, in whichever form each is written. */
export function mountsOf({ volumes = [] }: ServiceTable): Mount[] {
  return volumes.map((entry) => {
    if (typeof entry !== 'string') {
      const { type = 'volume', source = '', target, read_only } = entry
      return { kind: type, source, at: target, writable: String(read_only) !== 'true' }
    }
    const [source = '', at, options = ''] = entry.split(':')
    if (at === undefined) return { kind: 'volume', source: '', at: source, writable: true }
    return { kind: /^\w/.test(source) ? 'volume' : 'bind', source, at, writable: !options.split(',').includes('ro') }
  })
}

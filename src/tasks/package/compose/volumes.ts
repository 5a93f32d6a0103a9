import type { ServiceTable } from './schema.ts'

export interface Mount {
  /** Compose's type, or `own` for a bind of a path in the package. */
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
      return { kind: kindOf(type, source), source, at: target, writable: String(read_only) !== 'true' }
    }
    const [source = '', at, options = ''] = entry.split(':')
    if (at === undefined) return { kind: 'volume', source: '', at: source, writable: true }
    return {
      kind: kindOf(/^\w/.test(source) ? 'volume' : 'bind', source),
      source,
      at,
      writable: !options.split(',').includes('ro'),
    }
  })
}

function kindOf(type: string, source: string): string {
  return type === 'bind' && /^[^/~]/.test(source) ? 'own' : type
}

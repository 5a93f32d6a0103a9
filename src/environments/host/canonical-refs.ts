import { distance } from 'fastest-levenshtein'

const TOKEN = /\b[A-Za-z0-9][A-Za-z0-9_-]*\b/g

export interface Substitution {
  matched_text: string
  canonical_value: string
  count: number
}

/** Mends a token that is one edit from exactly one reference. A reference itself, or a token near two, stays. */
export function normaliseRefs(text: string, refs: string[]): { text: string; substitutions: Substitution[] } {
  const known = new Set(refs)
  const substitutions = new Map<string, Substitution>()
  const mended = text.replace(TOKEN, (token) => {
    if (known.has(token)) return token
    const [ref, rival] = [...known].filter(
      (ref) => Math.abs(ref.length - token.length) <= 1 && distance(ref, token) === 1,
    )
    if (ref === undefined || rival !== undefined) return token
    const count = (substitutions.get(token)?.count ?? 0) + 1
    substitutions.set(token, { matched_text: token, canonical_value: ref, count })
    return ref
  })
  return { text: mended, substitutions: [...substitutions.values()] }
}

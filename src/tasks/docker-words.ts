/** The value of a variable, if it is set. */
export type Lookup = (name: string) => string | undefined

const VARIABLE = String.raw`\$(?:(?<bare>\w+)|\{(?<name>\w+)(?:(?<colon>:?)(?<sign>[-+])(?<other>(?:\$\{[^{}]*\}|[^{}])*))?\})`
const UNQUOTED = new RegExp(String.raw`\\(?<kept>.)|'(?<single>[^']*)'|"(?<double>(?:\\.|[^"\\])*)"|${VARIABLE}`, 'gs')
const QUOTED = new RegExp(String.raw`\\(?<kept>["$\\])|${VARIABLE}`, 'g')
const HEREDOC = new RegExp(String.raw`\\(?<kept>[$\\])|${VARIABLE}`, 'g')
const WORD = /(?:\\.|"(?:\\.|[^"\\])*"|'[^']*'|[^\s"'\\;&|])+|[;&|]+/g

/** The words of a line as they were written, and between them what separates a shell's commands. */
export function splitWords(line: string): string[] {
  return line.match(WORD) ?? []
}

/** A word without its quotes and escapes, and with the values of its variables. */
export function expandWord(word: string, lookup: Lookup): string {
  return expand(word, UNQUOTED, lookup)
}

/** Quotes are text there. */
export function expandHeredoc(text: string, lookup: Lookup): string {
  return expand(text, HEREDOC, lookup)
}

function expand(text: string, pattern: RegExp, lookup: Lookup): string {
  return text.replace(pattern, (...match) => {
    const { kept, single, double, bare, name, colon, sign, other } = match.at(-1)
    if (double !== undefined) return expand(double, QUOTED, lookup)
    if (!bare && !name) return kept ?? single
    const value = lookup(bare ?? name)
    const isSet = colon ? Boolean(value) : value !== undefined
    return sign === (isSet ? '+' : '-') ? expand(other, pattern, lookup) : (value ?? '')
  })
}

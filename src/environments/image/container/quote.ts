/** Each text as one word of a shell command. */
export function quote(...words: string[]): string {
  return words.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ')
}

/** A byte path as one word for bash. */
export function quoteBytes(path: string): string {
  return `$'${Buffer.from(path, 'latin1').toString('hex').replace(/../g, '\\x$&')}'`
}

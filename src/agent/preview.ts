/** The start and the end of a long text, with a note of where the whole is. */
export function preview(text: string, length: number, where = ''): string {
  if (text.length <= length) return text
  const half = Math.floor(length / 2)
  const note = `\n[… ${text.length - 2 * half} characters left out${where && `; ${where}`} …]\n`
  // Providers refuse half of a surrogate pair, which the round trip replaces.
  return Buffer.from(text.slice(0, half) + note + text.slice(-half)).toString()
}

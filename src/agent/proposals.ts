/** The first JSON array of objects in a reply, whatever brackets the prose around it has. Null if there is none. */
export function proposalsIn(text: string): unknown[] | null {
  const starts = [...text.matchAll(/\[\s*\{/g)].map(({ index }) => index)
  const ends = [...text.matchAll(/\}\s*\]/g)].map((match) => match.index + match[0].length)
  for (const start of starts) {
    for (const end of ends.filter((end) => end > start)) {
      try {
        return JSON.parse(text.slice(start, end))
      } catch {
        // One of the two brackets is in the prose, or in a string.
      }
    }
  }
  // Beside an array that cannot be read, an empty one is no answer.
  return starts.length === 0 && /\[\s*\]/.test(text) ? [] : null
}

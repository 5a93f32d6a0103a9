/** A sum with an unknown part is unknown. */
export function addKnown(sum: number | null, part: number | null): number | null {
  return sum === null || part === null ? null : sum + part
}

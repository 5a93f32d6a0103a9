/** With its sign and any commas between thousands. Digits in a word, as in `CO2`, or in a power, as in `m/s^2`, are none. */
const NUMBER =
  /(?<![\p{L}\p{N}_^]|\^[{(]?[-−]?)(?:(?<![\p{L}\p{N})-])(?<sign>[-−])\p{Sc}?)?(?<digits>(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<!\.)\.\d+)(?<power>[eE][-+]?\d+)?/gu

export function lastNumberIn(text: string): number | null {
  let last: RegExpMatchArray | undefined
  for (last of text.matchAll(NUMBER));
  return last ? numberOf(last) : null
}

/** Null unless the whole text is one number. */
export function onlyNumberIn(text: string): number | null {
  const bare = text.trim().replace(/^\+|\p{Sc}/gu, '')
  const [first] = bare.matchAll(NUMBER)
  return first?.[0] === bare && Number.isFinite(numberOf(first)) ? numberOf(first) : null
}

function numberOf({ groups = {} }: RegExpMatchArray): number {
  const { sign, digits = '', power = '' } = groups
  return (sign ? -1 : 1) * Number(digits.replaceAll(',', '') + power)
}

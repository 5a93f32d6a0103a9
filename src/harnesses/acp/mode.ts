import type { Choice, Selector, Selectors } from './selectors.ts'

/** ACP does not mark a mode as read-only. These are the ids that agents give such a mode, and what they say of it. */
const READ_ONLY_ID = /(?:^|[#/])(?:plan(?:ning)?|ask|chat|architect|review)(?:[-_ ]?(?:mode|only))?$/i
const READ_ONLY_WORDS = /read[-_ ]?only/i
/** The ids of modes that can work, best first. The box confines the agent, so the freest is best. */
const WORKING_IDS = [/full|bypass|yolo/i, /code|build|agent|edit|write|auto|default/i, /./]

/** Selects the mode that the suite names. Without one, it only takes the agent out of a read-only mode. */
export async function chooseMode(selectors: Selectors, named: string | null): Promise<void> {
  const selector = selectors.find('mode')
  if (!selector && named) throw new Error(`"session_mode" is "${named}", but the agent offers no modes`)
  if (!selector) return
  const mode = named ?? workingMode(selector)
  if (mode !== null) await selectors.select('mode', selector, mode)
}

/** Null if the current mode can work, or if no mode can. */
function workingMode({ current, choices }: Selector): string | null {
  const start = choices.find(({ value }) => value === current) ?? { value: current ?? '', label: '' }
  if (!isReadOnly(start)) return null
  const working = choices.filter((choice) => !isReadOnly(choice)).map(({ value }) => value)
  return WORKING_IDS.flatMap((pattern) => working.filter((value) => pattern.test(value)))[0] ?? null
}

function isReadOnly({ value, label }: Choice): boolean {
  return READ_ONLY_ID.test(value) || READ_ONLY_WORDS.test(`${value} ${label}`)
}

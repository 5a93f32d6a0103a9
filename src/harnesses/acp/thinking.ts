import type { Thinking } from '../../contracts/providers.ts'
import type { Selectors } from './selectors.ts'

/** Throws unless the agent takes the level, since a sweep would otherwise compare an agent with itself. */
export async function chooseThinking(selectors: Selectors, thinking: Thinking): Promise<void> {
  const selector = selectors.find('thought_level')
  if (!selector) throw new Error('"thinking" is set, and it offers no thought level for this model')
  const values = selector.choices.map(({ value }) => value)
  const value = values.find((value) => value === thinking || (thinking === 'off' && value === 'none'))
  if (!value) throw new Error(`it has no thought level "${thinking}". It offers ${JSON.stringify(values)}`)
  await selectors.select('thought_level', selector, value)
}

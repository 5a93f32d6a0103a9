// A small agent with one tool. It reads its task from stdin, calls its model until that answers, and prints the answer.
import { text } from 'node:stream/consumers'

const FACTORS = {
  ft: 0.3048,
  in: 25.4,
  psi: 6.894757,
  lb: 0.453592,
  gal: 3.785412,
  hp: 0.7457,
  mi: 1.609344,
  kip: 4.448222,
}
const convert = {
  name: 'convert',
  description: 'Converts an amount in a US unit to the matching SI unit.',
  parameters: { type: 'object', properties: { amount: { type: 'number' }, unit: { type: 'string' } } },
}
const { OPENAI_BASE_URL, OPENAI_API_KEY, AEC_MODEL } = process.env
const messages = [
  { role: 'system', content: 'Use your tool for every conversion.' },
  { role: 'user', content: await text(process.stdin) },
]

do {
  const response = await fetch(`${OPENAI_BASE_URL}/chat/completions`, {
    method: 'POST',
    headers: { authorization: `Bearer ${OPENAI_API_KEY}`, 'content-type': 'application/json' },
    body: JSON.stringify({ model: AEC_MODEL, messages, tools: [{ type: 'function', function: convert }] }),
  })
  if (!response.ok) throw new Error(await response.text())
  const [{ message }] = (await response.json()).choices
  messages.push(message)
  for (const call of message.tool_calls ?? []) {
    const { amount, unit } = JSON.parse(call.function.arguments)
    messages.push({ role: 'tool', tool_call_id: call.id, content: (amount * FACTORS[unit]).toFixed(3) })
  }
} while (messages.at(-1).role === 'tool')
console.log(messages.at(-1).content)

import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Redactor } from '../../src/evidence/redactor.ts'
import { Speech } from '../../src/harnesses/acp/speech.ts'
import { blamesProvider } from '../../src/harnesses/provider-error.ts'

test('no piece of a secret is written, wherever a person breaks in', () => {
  const secrets = fc.constantFrom('made-up-key-123', 'two words. And é!')
  const forms = fc.constantFrom(String, encodeURIComponent, (text) => Buffer.from(text).toString('hex'))
  const chunks = fc.array(fc.tuple(fc.integer({ min: 1, max: 9 }), fc.boolean(), fc.boolean()))
  const property = fc.property(secrets, forms, chunks, (secret, form, chunks) => {
    const redactor = new Redactor([secret])
    const evidence = {
      redactPieces: (texts) => redactor.pieces(texts),
      settledLength: (text) => redactor.settledLength(text),
    }
    let said = ''
    const speech = new Speech(evidence, ({ role, content }) => {
      if (role === 'assistant') said += redactor.text(content)
    })
    let rest = `Key: ${form(secret)}; over`
    for (const [size, thinks, breaksIn] of chunks) {
      speech.add('assistant', rest.slice(0, size))
      rest = rest.slice(size)
      if (thinks) speech.add('reasoning', 'Hm?')
      if (breaksIn) speech.catchUp()
    }
    speech.add('assistant', rest)
    speech.end()
    expect(said).toMatch(/^Key: (\[REDACTED\])+; over$/)
  })
  fc.assert(property, { seed: 7 })
})

test.for([
  ['Internal error: 429 Too Many Requests', true],
  ['Internal error: 402 Insufficient credits', true],
  ['Internal error: 400 status code (no body)', true],
  ['Request failed with status code 451', true],
  ['provider error: TypeError: fetch failed', true],
  ['ProviderAuthError', true],
  ['Cannot parse input.csv: 412 rows are malformed', false],
  ['Internal error: 500 rows are malformed', false],
  ["TypeError: Cannot read properties of undefined (reading 'apiKey')", false],
  ['Error: no such state at /app/rate-limit.js:12 at provider.js:12', false],
  ['Disk quota exceeded', false],
])('%s blames the provider: %s', ([message, blames]) => {
  expect(blamesProvider(message)).toBe(blames)
})

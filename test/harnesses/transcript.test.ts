import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Redactor } from '../../src/evidence/redactor.ts'
import { Speech } from '../../src/harnesses/acp/speech.ts'
import { blamesProvider } from '../../src/harnesses/provider-error.ts'

const evidenceOf = (redactor) => ({
  redactPieces: (texts) => redactor.pieces(texts),
  settledLength: (text) => redactor.settledLength(text),
})

test('no secret is written past its third character, wherever a person or a tool call breaks in', () => {
  const secrets = fc.constantFrom('made-up-key-123', 'two words. And é!')
  const forms = fc.constantFrom(String, encodeURIComponent, (text) => Buffer.from(text).toString('hex'))
  const chunks = fc.array(
    fc.tuple(fc.integer({ min: 1, max: 9 }), fc.boolean(), fc.constantFrom(null, 'catchUp', 'end')),
  )
  const property = fc.property(secrets, forms, chunks, (secret, form, chunks) => {
    const redactor = new Redactor([secret])
    let said = ''
    const speech = new Speech(evidenceOf(redactor), ({ role, content }) => {
      if (role === 'assistant') said += redactor.text(content)
    })
    let rest = `Key: ${form(secret)}; over`
    for (const [size, thinks, breaksIn] of chunks) {
      speech.add('assistant', rest.slice(0, size))
      rest = rest.slice(size)
      if (thinks) speech.add('reasoning', 'Hm?')
      if (breaksIn) speech[breaksIn]()
    }
    speech.add('assistant', rest)
    speech.end(true)
    expect(said).toMatch(/^Key: .{0,3}(\[REDACTED\])+; over$/)
  })
  fc.assert(property, { seed: 7 })
})

test('words that only look like the start of a secret are all written, and stay out of the next text', () => {
  const redactor = new Redactor(['password-123'])
  const said = []
  const speech = new Speech(evidenceOf(redactor), ({ content }) => said.push(content))
  for (const text of ['One step', 'Another pass', '42']) {
    speech.add('assistant', text)
    speech.end()
    expect(speech.finalText).toBe(text)
  }
  expect(said).toEqual(['One step', 'Another ', 'pass', '42'])
})

test('the final text is the last message that is not blank', () => {
  const speech = new Speech(evidenceOf(new Redactor([])), () => {})
  speech.add('assistant', 'Let me see.', 'first')
  speech.add('assistant', '4', 'second')
  speech.add('assistant', '2', 'second')
  speech.end()
  speech.add('assistant', '\n')
  speech.end(true)
  expect(speech.finalText).toBe('42')
})

test('a long message is written as it comes, with whole characters and no secret, however it is cut', () => {
  const MIB = 1024 * 1024
  const property = fc.property(
    fc.integer({ min: -30, max: 5 }),
    fc.constantFrom(1001, 65_536, 3 * MIB),
    (shift, size) => {
      const redactor = new Redactor(['made-up-key-123'])
      const lines = []
      const speech = new Speech(evidenceOf(redactor), ({ content }) => lines.push(redactor.text(content)))
      const [head, tail] = ['.'.repeat(MIB + shift), '😀'.repeat(MIB / 2 + 40_000)]
      const text = `${head}made-up-key-123${tail}`
      for (let start = 0; start < text.length; start += size) speech.add('assistant', text.slice(start, start + size))
      expect(lines.length).toBeGreaterThan(0)
      speech.end(true)
      expect(lines.every((line) => line.isWellFormed())).toBe(true)
      expect(lines.join('').slice(head.length, -tail.length)).toMatch(/^.{0,3}(\[REDACTED])+$/)
      expect(speech.finalText.endsWith(tail) && speech.finalText.startsWith(head)).toBe(true)
    },
  )
  fc.assert(property, { seed: 7, numRuns: 12 })
})

test('a message of more than 8 MiB is no final text, and does not spoil the next', () => {
  const speech = new Speech(evidenceOf(new Redactor([])), () => {})
  speech.add('assistant', 'early', 'first')
  speech.add('assistant', 'x'.repeat(8 * 1024 * 1024 + 1), 'second')
  speech.end()
  expect([speech.finalText, speech.finalTextIsTooLong]).toEqual([null, true])
  speech.add('assistant', '42')
  expect([speech.finalText, speech.finalTextIsTooLong]).toEqual(['42', false])
})

test.for([
  ['Internal error: 429 Too Many Requests', true],
  ['Internal error: 402 Insufficient credits', true],
  ['Internal error: 400 status code (no body)', true],
  ['Request failed with status code 451', true],
  ['provider error: TypeError: fetch failed', true],
  ['ProviderAuthError', true],
  ['Internal error: TypeError: fetch failed', true],
  ['Internal error: {"type":"api_error","message":"内部错误"}', true],
  ['API Error: 500 Context size has been exceeded.', true],
  ['API Error: 400 prompt is too long', false],
  ['Cannot parse input.csv: 412 rows are malformed', false],
  ['Internal error: 500 rows are malformed', false],
  ["TypeError: Cannot read properties of undefined (reading 'apiKey')", false],
  ['Error: no such state at /app/rate-limit.js:12 at provider.js:12', false],
  ['Disk quota exceeded', false],
])('%s blames the provider: %s', ([message, blames]) => {
  expect(blamesProvider(message)).toBe(blames)
})

import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Redactor } from '../../src/evidence/redactor.ts'

const secret = fc.stringMatching(/^sk-[A-Za-z0-9/+ "\\é:@]{12,40}$/)

test('no encoding of a secret survives, wherever it stands', () => {
  fc.assert(
    fc.property(secret, fc.string(), fc.string(), (value, before, after) => {
      const redactor = new Redactor([value])
      for (const form of [
        value,
        JSON.stringify(value),
        encodeURIComponent(value),
        new URLSearchParams({ k: value }).toString(),
        Buffer.from(value).toString('hex'),
      ]) {
        expect(redactor.text(`é${form}é`)).toMatch(/^é("|k=)?\[REDACTED\]"?é$/)
      }
      for (const encoding of ['base64', 'base64url'] as const) {
        const wrapped = Buffer.from(before + value + after)
          .toString(encoding)
          .replace(/.{16}/g, '$&\n')
        expect(redactor.text(wrapped)).toContain('[REDACTED]')
      }
    }),
    { seed: 1 },
  )
})

test('the result does not depend on where writes end, and other bytes are untouched', () => {
  fc.assert(
    fc.property(
      secret,
      fc.array(fc.uint8Array({ maxLength: 600, size: 'max' }), { minLength: 2 }),
      fc.integer({ min: 1, max: 300 }),
      (value, gaps, size) => {
        const joined = (between: string) => Buffer.concat(gaps.flatMap((gap) => [gap, Buffer.from(`<${between}>`)]))
        const redactor = new Redactor(['a-later-token'], new Redactor([value]))
        const input = joined(value)
        const written: Buffer[] = []
        let tail: Buffer = Buffer.alloc(0)
        for (let at = 0; at < input.length; at += size) {
          const parts = redactor.split(Buffer.concat([tail, input.subarray(at, at + size)]), at + size >= input.length)
          written.push(parts[0])
          tail = parts[1]
        }
        expect(Buffer.concat(written).equals(joined('[REDACTED]'))).toBe(true)
      },
    ),
    { seed: 1 },
  )
})

test('a redactor that is added to removes both secrets, in either order', () => {
  const redactor = new Redactor(['second-secret'], new Redactor(['first-secret']))
  const [text, clean] = ['second-secret first-secret second-secret', '[REDACTED] [REDACTED] [REDACTED]']
  expect([redactor.text(text), String(redactor.split(Buffer.from(text), true)[0])]).toEqual([clean, clean])
})

test('JSON stays JSON, and each line of a secret is a secret', () => {
  const redactor = new Redactor(['12345678', 'first line here\nsecond line here'])
  const value = { n: 12345678, s: 'a 12345678', 12345678: 'second line here' }
  expect(redactor.data(value)).toEqual({ n: 12345678, s: 'a [REDACTED]', '[REDACTED]': '[REDACTED]' })
})

test("a secret that equals one of our words leaves a trajectory's shape alone", () => {
  const entry = { session_id: 's', role: 'assistant', content: 'the assistant has a session_id' }
  expect(JSON.parse(new Redactor(['assistant', 'session_id']).line(entry))).toEqual({
    ...entry,
    content: 'the [REDACTED] has a [REDACTED]',
  })
})

test('no piece of a streamed secret survives, as deltas or as snapshots', () => {
  const value = fc.string({ unit: fc.constantFrom('ж', 'щ'), minLength: 8 })
  fc.assert(
    fc.property(value, fc.integer({ min: 1, max: 4 }), fc.nat(3), (value, size, lead) => {
      const deltas = `${'-'.repeat(lead)}${value}.`.match(new RegExp(`.{1,${size}}`, 'g'))
      const snapshots = deltas.map((_, index) => deltas.slice(0, index + 1).join(''))
      for (const texts of [deltas, snapshots])
        expect(new Redactor([value]).pieces(texts)).toEqual(texts.map((text) => text.replace(/[жщ]+/, '[REDACTED]')))
    }),
    { seed: 7 },
  )
})

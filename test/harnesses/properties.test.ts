import fc from 'fast-check'
import { expect, test } from 'vitest'
import { LineSplitter } from '../../src/files/line-splitter.ts'
import { trailingObject } from '../../src/harnesses/json-lines.ts'
import { spawningCall } from '../../src/harnesses/prime-agent/links.ts'
import { trajectoryOf } from '../../src/harnesses/prime-agent/messages.ts'
import { Progress } from '../../src/harnesses/prime-agent/progress.ts'

const check = (property) => fc.assert(property, { seed: 7 })
const text = fc.string({ unit: 'binary' })

test('lines do not depend on where chunks end, and a long line costs only itself', () => {
  check(
    fc.property(fc.array(text.map((item) => JSON.stringify(item))), fc.integer({ min: 1, max: 9 }), (lines, size) => {
      const bytes = Buffer.from(lines.join('\n'))
      const splitter = new LineSplitter(20)
      const found = []
      for (let at = 0; at < bytes.length; at += size) found.push(...splitter.push(bytes.subarray(at, at + size)))
      expect([...found, ...splitter.end()]).toEqual(lines.map((line) => (Buffer.byteLength(line) > 20 ? null : line)))
    }),
  )
})

test('a message is found behind any stray text', () => {
  check(
    fc.property(fc.string(), fc.json(), (stray, json) => {
      const line = `{"jsonrpc":"2.0","result":${json}}`
      expect(trailingObject(stray + line)).toEqual({ stray, value: JSON.parse(line) })
    }),
  )
})

test('a child links to the call that was running, and to none if the code differs or two could be meant', () => {
  check(
    fc.property(fc.array(fc.integer({ min: 2, max: 50 }), { minLength: 2 }), fc.nat(), (lengths, pick) => {
      let clock = 0
      const calls = lengths.map((length, index) => {
        clock += length
        return { id: `c${index}`, codeDigest: 'same', from: clock - length, until: clock }
      })
      const call = calls[pick % (calls.length - 1)]
      expect(spawningCall(calls, call.from + 1, 'same')).toBe(call.id)
      expect(spawningCall(calls, call.from + 1, 'other')).toBeNull()
      expect(spawningCall(calls, call.until, 'same')).toBeNull()
      expect(spawningCall(calls, clock + 1, undefined)).toBeNull()
    }),
  )
})

test('no shape of message throws, or lowers the usage', () => {
  const any = fc.jsonValue({ maxDepth: 2 })
  const usage = fc.record({ input: fc.oneof(any, fc.integer()), cost: any })
  const role = fc.constantFrom('assistant', 'user', 'toolResult', 'custom')
  check(
    fc.property(fc.array(fc.record({ role, content: any, details: any, stopReason: any, usage })), (messages) => {
      const progress = new Progress((spend) => expect(spend.input_tokens ?? 0).toBeGreaterThanOrEqual(0))
      for (const message of messages) progress.add(message)
      const responses = messages.flatMap((message) => [...trajectoryOf(message, 's')]).filter(({ usage }) => usage)
      expect(responses.length).toBe(progress.usage?.model_calls ?? 0)
    }),
  )
})

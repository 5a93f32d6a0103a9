import fc from 'fast-check'
import { expect, onTestFinished, test, vi } from 'vitest'
import { NO_SPEND } from '../../src/evidence/spend.ts'
import { TrialMeter } from '../../src/trial/meter.ts'

const check = (property) => fc.assert(property, { seed: 5, numRuns: 200 })
const count = (min, max) => fc.integer({ min, max })
const steps = (step) => fc.array(step, { maxLength: 30, size: 'max' })
const spendOf = ({ tokens, cents }) => ({ ...NO_SPEND, model_calls: 1, input_tokens: tokens, cost_usd: cents / 100 })
const call = fc.record({ tokens: count(1, 5), cents: count(0, 5) })

function open(limits) {
  const budget = { exhausted: false, charged: 0, spend: (cost) => (budget.charged += cost) }
  return { budget, meter: new TrialMeter(limits, { signal: new AbortController().signal, budget }) }
}

test('calls and actions are admitted up to their limits and never past, and the first refusal is the reason', () => {
  const most = fc.record(
    { model_calls: count(1, 12), actions: count(1, 8), tokens: count(1, 30), cents: count(1, 30) },
    { requiredKeys: [] },
  )
  check(
    fc.property(
      most,
      steps(fc.oneof(call, fc.constantFrom('action', 'failed call'))),
      ({ cents, ...limits }, steps) => {
        const { meter, budget } = open({ ...limits, cost_usd: cents && cents / 100 })
        const used = { model_calls: 0, actions: 0, tokens: 0, cost_usd: 0 }
        const reached = (key) => used[key] >= { ...limits, cost_usd: cents }[key]
        let reason = null
        for (const step of steps) {
          const refusal = (step === 'action' ? ['actions'] : ['model_calls', 'tokens', 'cost_usd']).find(reached)
          expect(meter.admit(step === 'action' ? 'actions' : 'model_calls')).toBe(!refusal)
          if (refusal) reason ??= refusal
          else if (step === 'action') used.actions++
          else if (step === 'failed call') meter.refund()
          else {
            meter.report('gateway', spendOf(step))
            used.model_calls++
            used.tokens += step.tokens
            used.cost_usd += step.cents
          }
        }
        meter.close()
        expect(meter.truncation).toBe(reason)
        expect(budget.charged).toBeCloseTo(used.cost_usd / 100, 9)
      },
    ),
  )
})

test("a call that both the gateway and the agent report is charged once, and the gateway's account is kept", () => {
  check(
    fc.property(steps(fc.tuple(call, call)), (calls) => {
      const { meter, budget } = open({})
      let cents = 0
      for (const [seen, claimed] of calls) {
        meter.admit('model_calls')
        meter.report('gateway', spendOf(seen))
        meter.report('agent', spendOf(claimed))
        cents += seen.cents
        const cost = expect.closeTo(cents / 100, 9)
        expect({ ...meter.usage, charged: budget.charged }).toMatchObject({
          source: 'gateway',
          cost_usd: cost,
          charged: cost,
        })
      }
    }),
  )
})

test('the clock counts only time in a session that no pause holds, and stops the agent when that reaches the limit', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] })
  onTestFinished(() => void vi.useRealTimers())
  const step = fc.record({ ms: count(1, 50), pauses: fc.boolean(), resumes: fc.array(fc.nat(), { maxLength: 4 }) })
  await check(
    fc.asyncProperty(count(1, 3), fc.array(fc.array(step), { maxLength: 3 }), async (eighths, sessions) => {
      const { meter } = open({ time: eighths / 8 })
      let counted = 0
      for (const session of sessions) {
        vi.advanceTimersByTime(1000)
        await meter.time(async () => {
          const all = []
          const held = new Set()
          for (const { ms, pauses, resumes } of session) {
            if (pauses) all.push(meter.pause())
            if (pauses) held.add(all.at(-1))
            // A pause may be ended twice.
            for (const resume of resumes.flatMap((pick) => all[pick % all.length] ?? [])) {
              resume()
              held.delete(resume)
            }
            vi.advanceTimersByTime(ms)
            if (held.size === 0) counted += ms
            const isOver = counted >= eighths * 125
            expect([meter.elapsedMs, meter.signal.aborted, meter.truncation]).toEqual([
              counted,
              isOver,
              isOver ? 'time' : null,
            ])
          }
          for (const resume of held) resume()
          return { completion: null }
        })
      }
      meter.close()
      expect(meter.elapsedMs).toBe(counted)
    }),
  )
})

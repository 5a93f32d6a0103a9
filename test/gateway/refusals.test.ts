// Whose fault a provider's refusal is, on a trial's first call and after an answer.
import { expect, test } from 'vitest'
import { openGateway } from './open.ts'
import { fail, provider, reply } from './provider.ts'

const ALWAYS = [true, true]
const AT_FIRST = [true, false]
const NEVER = [false, false]

test.for([
  [400, { message: 'm is not a valid model ID', code: 400 }, AT_FIRST],
  [400, { message: 'words that nobody has seen before' }, NEVER],
  [400, { message: 'unknown field "Incorrect API key"' }, NEVER, { 'Incorrect API key': 1 }],
  [400, { message: 'Your credit balance is too low: not permitted' }, NEVER, { 'Your credit balance is too low': 1 }],
  [400, { message: 'Your credit balance is too low' }, ALWAYS, { system: 'Give credit for the water balance.' }],
  [400, { message: 'This organization has been disabled.' }, ALWAYS],
  [400, { message: 'Please top up to go on' }, ALWAYS],
  [400, { message: 'Your organization must be verified to stream this model' }, AT_FIRST],
  [400, { message: 'max_tokens must be greater than thinking.budget_tokens' }, NEVER],
  [429, { message: 'Request too large. Add a payment method to raise the limit' }, NEVER],
  [403, { message: 'Your account was flagged' }, ALWAYS],
  [403, { message: '余额不足' }, ALWAYS],
  [403, { message: 'The request was flagged, and its context window is too long' }, ALWAYS],
  [403, { status: 'PERMISSION_DENIED' }, AT_FIRST, { messages: [{ fileData: { fileUri: 'files/other' } }] }],
  [404, { message: 'No endpoints found for this model' }, ALWAYS],
  [404, { message: 'No endpoints found' }, AT_FIRST, { provider: { only: ['nobody'] } }],
  [404, { message: 'No such file' }, AT_FIRST, { messages: [{ file_id: 'file-1' }] }],
  [404, { code: 'model_not_found' }, ALWAYS, { messages: [{ file_id: 'file-1' }] }],
  [404, 'no route', ALWAYS, { previous_response_id: 'r' }],
  [422, { type: 'budget_exceeded' }, ALWAYS],
  [500, { message: 'Context size has been exceeded.', type: 'server_error' }, ALWAYS],
  [502, { code: 'context_length_exceeded' }, ALWAYS],
  [503, { code: 'content_filter', message: 'The prompt was flagged' }, ALWAYS],
  [429, { message: 'Too many requests with a long context window' }, ALWAYS],
  [400, { message: 'Not enough credits for this context length' }, ALWAYS],
  [400, { message: 'unknown field "no such model"' }, NEVER, { 'no such model': 1 }],
  [400, { type: 'exceed_context_size_error', message: 'Upgrade your subscription' }, NEVER],
  [422, { message: 'extra inputs are not permitted' }, NEVER],
  [400, { code: 'billing_hard_limit_reached', type: 'invalid_request_error' }, ALWAYS],
  [400, 'Incorrect API key provided: xa***.', ALWAYS],
  [400, { status: 'FAILED_PRECONDITION' }, ALWAYS],
  [401, { message: 'Your request was flagged, and the account closed' }, ALWAYS],
  [402, { message: 'More credits are needed for this context length' }, ALWAYS],
  [403, { message: 'Key limit exceeded (total limit)' }, ALWAYS],
  [503, { message: 'Too many tokens, and the wait was too long' }, ALWAYS],
  [400, { message: 'prompt is too long: 213462 tokens > 200000 maximum' }, NEVER],
  [400, "This model's maximum prompt length is 131072", NEVER],
  [400, { message: 'Please reduce the length of the messages' }, NEVER],
  [400, { message: 'Provider returned error', metadata: { raw: '{"code":"context_length_exceeded"}' } }, NEVER],
  [400, { code: 'content_filter' }, NEVER],
  [403, { message: 'Your input was flagged', metadata: { reasons: ['violence'], flagged_input: 'x' } }, NEVER],
  [413, {}, NEVER],
])(
  'status %i with %j voids a trial, on its first call and after an answer: %j',
  async ([status, error, expected, sent = {}]) => {
    const upstream = await provider((call, response) =>
      call.body.good ? reply(call, response) : fail(response, status, error, { 'retry-after-ms': '1' }),
    )
    const isInvalid = async (bodies) => {
      const gateway = await openGateway('openai', upstream)
      for (const body of bodies) await (await gateway.post(body)).text()
      return (await gateway.providerError()) !== null
    }
    expect([await isInvalid([sent]), await isInvalid([{ good: true, messages: [] }, sent])]).toEqual(expected)
  },
)

test("a refusal is the agent's if a call that was open meanwhile is answered", async () => {
  let release = null
  const upstream = await provider((call, response) => {
    if (call.index > 0) return fail(response, 404)
    release = () => reply(call, response)
  })
  const gateway = await openGateway('openai', upstream)
  const first = gateway.post()
  await expect.poll(() => release, { timeout: 60_000 }).not.toBeNull()
  await (await gateway.post({ previous_response_id: 'r' })).text()
  release()
  await (await first).text()
  expect(await gateway.providerError()).toBeNull()
})

test('a call that was under way makes up for a failure, unless the agent then crashed', async () => {
  const held = []
  const upstream = await provider((call, response) => (call.body.slow ? held.push(response) : reply(call, response)))
  const gateway = await openGateway('openai', upstream)
  const slow = gateway.post({ slow: true })
  await expect.poll(() => held).toHaveLength(1)
  await (await gateway.post()).text()
  fail(held[0], 504)
  await (await slow).text()
  expect([await gateway.providerError(), await gateway.providerError(true)]).toMatchObject([null, { status: 504 }])
})

test("a side model's answer does not vouch for the agent's model", async () => {
  const upstream = await provider((call, response) => (call.index === 0 ? reply(call, response) : fail(response, 404)))
  const gateway = await openGateway('openai', upstream, { sideModels: ['side'] })
  for (const body of [{ model: 'side' }, {}]) await (await gateway.post(body)).text()
  expect(await gateway.providerError()).toMatchObject({ status: 404 })
})

test.for([403, 404])(
  "a proxy's %i page is an outage where calls worked, and a wrong path elsewhere",
  async (status) => {
    const upstream = await provider((call, response) =>
      call.body.good ? reply(call, response) : response.writeHead(status).end('<html>nginx</html>'),
    )
    const errorAfter = async (path) => {
      const gateway = await openGateway('openai', upstream)
      await (await gateway.post({ good: true })).text()
      await (await gateway.post({ tools: [] }, { path })).text()
      return gateway.providerError()
    }
    expect(await errorAfter('/v1/chat/completions')).toMatchObject({ status })
    expect(await errorAfter('/v1/responses')).toBeNull()
  },
)

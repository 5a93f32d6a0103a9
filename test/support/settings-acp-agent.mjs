// An ACP agent with a login, modes and models, as the JSON of its argument says. Its answer is the state that it is in.
import { createInterface } from 'node:readline'

const {
  login,
  asksAt = 'session/new',
  methods = [],
  form,
  starts = {},
  offers = {},
  ...quirks
} = JSON.parse(process.argv[2])
const state = { ...starts, signIns: [], prompts: 0 }
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }))
const update = (update) => send({ method: 'session/update', params: { sessionId: 's', update } })
const say = (text) => update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } })

const configOptions = () =>
  Object.entries(offers).map(([kind, values]) => ({
    ...(form === 'no category' ? { id: kind } : { id: `the-${kind}`, category: kind }),
    currentValue: state[kind],
    options: values.map((value) => ({ value, name: value })),
  }))
const ownFields = () => ({
  modes: offers.mode && { currentModeId: state.mode, availableModes: offers.mode.map((id) => ({ id })) },
  models: offers.model && {
    currentModelId: state.model,
    availableModels: offers.model.map((modelId) => ({ modelId })),
  },
})
function set(kind, value) {
  if (!offers[kind].includes(value)) throw { code: -32602, message: 'Invalid params' }
  if (!quirks.keeps) state[kind] = value
  return form === 'own requests' ? {} : { configOptions: configOptions() }
}

const handlers = {
  initialize: () => ({ protocolVersion: 1, authMethods: methods }),
  authenticate({ methodId }) {
    state.signIns.push(methodId)
    if (methodId !== login) throw { code: -32603, message: 'no such credential' }
    return {}
  },
  'session/new': () => ({
    sessionId: 's',
    ...(form === 'own requests' ? ownFields() : { configOptions: configOptions() }),
  }),
  'session/set_config_option': ({ configId, value }) => set(configId.replace('the-', ''), value),
  'session/set_mode': ({ modeId }) => set('mode', modeId),
  'session/set_model': ({ modelId }) => set('model', modelId),
  'session/prompt'() {
    state.prompts++
    if (quirks.fallsBackOn) {
      state.model = quirks.fallsBackOn
      update({ sessionUpdate: 'config_option_update', configOptions: configOptions() })
    }
    say(JSON.stringify(state))
    if (quirks.expires) throw { code: -32000, message: 'The key has expired' }
    return { stopReason: 'end_turn', usage: { inputTokens: 1, outputTokens: 1 } }
  },
}
createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line)
  if (id === undefined) return
  try {
    if (login && method === asksAt && !state.signIns.includes(login))
      throw { code: -32000, message: 'Authentication required' }
    send({ id, result: handlers[method](params) })
  } catch (error) {
    send({ id, error })
  }
})

// Undici's index also loads fetch, WebSocket and caches, which takes three times as long as these parts do.
import calls from 'undici/lib/api/index.js'
import Dispatcher from 'undici/lib/dispatcher/dispatcher.js'

export { default as EnvHttpProxyAgent } from 'undici/lib/dispatcher/env-http-proxy-agent.js'

// The index does this too. It gives every dispatcher `request`, and `connect` for a tunnel.
Object.assign(Dispatcher.prototype, calls)

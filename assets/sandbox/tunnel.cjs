// Preloaded into each Node process of a sandbox that has a network. Node ignores proxy variables, so this turns every
// connection to another host, whether from fetch, https or net, into a tunnel through the sandbox's proxy.
const { writeSync } = require('node:fs')
const { Socket } = require('node:net')

const proxyPort = Number(process.env.AEC_PROXY_PORT)
const direct = ['0.0.0.0', '::', ...(process.env.NO_PROXY ?? '').split(',')]
const { connect } = Socket.prototype

Socket.prototype.connect = function (...given) {
  // net.connect passes its arguments on as one array.
  const args = Array.isArray(given[0]) ? given[0] : given
  const [first, second] = args
  const options = typeof first === 'object' ? first : { port: first, host: typeof second === 'string' ? second : '' }
  const host = options?.host || 'localhost'
  const port = Number(options?.port)
  if (!proxyPort || !port || options.path || direct.includes(host) || (host === '127.0.0.1' && port === proxyPort)) {
    return connect.apply(this, given)
  }
  // Written to the descriptor, so that it goes out ahead of a TLS handshake and not inside it.
  this.prependOnceListener('connect', () => {
    const address = `${host.includes(':') ? `[${host}]` : host}:${port}`
    writeSync(this._handle.fd, `CONNECT ${address} HTTP/1.1\r\nHost: ${address}\r\nAec-Silent: 1\r\n\r\n`)
  })
  const callback = args.find((arg) => typeof arg === 'function')
  return connect.call(this, { ...options, host: '127.0.0.1', port: proxyPort, family: 4 }, callback)
}

const { readFileSync } = require('node:fs')
const { parseArgs } = require('node:util')
const { invocation, send } = require('./client.cjs')

const USAGE = `Usage:
  aec-world capabilities
  aec-world observe
  aec-world invoke --action NAME --decision-id ID [--arguments-json JSON] [--request-id ID]

With "--arguments-json -" the arguments are read from stdin. A result is one line of JSON on stdout.
A failure is one line of JSON on stderr, with exit code 2.`

const options = {
  action: { type: 'string' },
  'decision-id': { type: 'string' },
  'arguments-json': { type: 'string' },
  'request-id': { type: 'string' },
  help: { type: 'boolean', short: 'h' },
}

async function main() {
  let request
  try {
    const { values, positionals } = parseArgs({ options, allowPositionals: true })
    if (values.help) return console.log(USAGE)
    request = readRequest(positionals.join(' '), values)
  } catch (cause) {
    const detail = `${cause.message} See aec-world --help.`
    return print({ ok: false, error: { code: 'cli-invalid', detail, outcome: 'not-dispatched', retryable: false } })
  }
  print(await send(request))
}

function readRequest(operation, values) {
  if (operation === 'capabilities' || operation === 'observe') {
    if (Object.keys(values).length > 0) throw new Error(`${operation} takes no options.`)
    return { operation }
  }
  if (operation !== 'invoke') throw new Error('Give one command: capabilities, observe or invoke.')
  if (!values.action || !values['decision-id']) throw new Error('invoke needs --action and --decision-id.')
  const json = values['arguments-json'] ?? '{}'
  const args = JSON.parse(json === '-' ? readFileSync(0, 'utf8') : json)
  if (typeof args !== 'object' || !args || Array.isArray(args)) throw new Error('--arguments-json must be an object.')
  return invocation(values.action, args, values['decision-id'], values['request-id'])
}

function print(reply) {
  if (reply.ok) return console.log(JSON.stringify(reply.result))
  console.error(JSON.stringify(reply))
  process.exitCode = 2
}

main()

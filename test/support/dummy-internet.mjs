// Runs a command beside a made-up internet. Start it only under `unshare -nm`, where no address leads anywhere else.
// Its arguments are a folder with `hosts`, `key` and `cert`, and the command. It writes what was asked of whom to `seen.json`.
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { createServer as createTlsServer } from 'node:https'
import { connect } from 'node:net'
import { networkInterfaces } from 'node:os'

if (Object.keys(networkInterfaces()).length > 0) throw new Error('this is not a new network namespace')
const [folder, program, ...args] = process.argv.slice(2)
// Every address answers, and only one that looks public is the host's own.
const setUp = ['link set lo up', 'route add local 0.0.0.0/0 dev lo', 'address add 11.9.9.9/32 dev lo']
for (const line of setUp) execFileSync('ip', line.split(' '))
execFileSync('mount', ['--bind', `${folder}/hosts`, '/etc/hosts'])

const seen = { direct: [], proxied: [] }
const answer = (request, response) => {
  seen.direct.push(request.headers.host)
  response.end('hello')
}
const note = ({ method, url, headers }) => seen.proxied.push(`${method} ${url} ${headers['proxy-authorization']}`)
createServer(answer).listen(80, '0.0.0.0')
createTlsServer({ key: readFileSync(`${folder}/key`), cert: readFileSync(`${folder}/cert`) }, answer).listen(
  443,
  '0.0.0.0',
)
createServer((request, response) => note(request) && response.end('hello'))
  .on('connect', (request, client) => {
    note(request)
    client.write('HTTP/1.1 200 OK\r\n\r\n')
    const upstream = connect(443, '127.0.0.1').on('error', () => {})
    client
      .on('error', () => {})
      .pipe(upstream)
      .pipe(client)
  })
  .listen(3128, '127.0.0.1')

const [code] = await once(spawn(program, args, { stdio: 'inherit' }), 'exit')
writeFileSync(`${folder}/seen.json`, JSON.stringify(seen))
process.exit(code)

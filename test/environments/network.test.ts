import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { createServer as createTlsServer } from 'node:https'
import fc from 'fast-check'
import { describe, expect, onTestFinished, test } from 'vitest'
import { isListed, parseAddress } from '../../src/environments/network/hosts.ts'
import { needs } from '../support/needs.ts'
import { MODES, needsMode, openBox, run, SAME_USER, SANDBOX, skipWithout, tree } from './boxes.ts'

// Not in NO_PROXY, so clients treat it as they treat a remote host.
const REMOTE = '127.0.0.2'
const CLIENTS = {
  curl: (url) => ['curl', '-fsS', url],
  python: (url) => ['python3', '-c', `import urllib.request as r; print(r.urlopen("${url}").read().decode(), end="")`],
  fetch: (url) => ['node', '-e', `fetch("${url}").then((r) => r.text()).then((t) => process.stdout.write(t))`],
}

async function serve(host, server = createServer((_, response) => response.end('hello'))) {
  await once(server.listen(0, host), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  return `${host}:${server.address().port}`
}

async function fetchAll(box, url) {
  return Promise.all(Object.values(CLIENTS).map(async (client) => (await run(box, client(url))).stdout))
}

test.for(MODES)('%s: a port that is not listed', async (mode, { skip }) => {
  skipWithout(mode, skip)
  needs(skip, 'curl')
  const [listed, unlisted] = [await serve('127.0.0.1'), await serve('127.0.0.1')]
  for (const network of [[], [listed]]) {
    const box = await openBox(mode, { network })
    for (const proxy of [
      ['--noproxy', '*'],
      ['--noproxy', ''],
    ]) {
      expect((await run(box, ['curl', '-fs', ...proxy, unlisted])).stdout).toBe(mode === SAME_USER ? 'hello' : '')
    }
  }
})

describe('the network of a sandbox', () => {
  needsMode(SANDBOX)

  test('curl, Python and fetch reach a listed host over HTTP and HTTPS', async ({ skip }) => {
    needs(skip, 'curl', 'python3', 'openssl')
    const keys = tree()
    const subject = ['-subj', '/CN=test', '-addext', `subjectAltName=IP:${REMOTE}`]
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', 'key']
    execFileSync('openssl', ['req', '-x509', ...key, ...subject, '-out', 'cert'], { cwd: keys, stdio: 'ignore' })
    const cert = `${keys}/cert`
    const options = { key: readFileSync(`${keys}/key`), cert: readFileSync(cert) }
    const secure = await serve(
      REMOTE,
      createTlsServer(options, (_, response) => response.end('hello')),
    )
    const env = { NODE_EXTRA_CA_CERTS: cert, SSL_CERT_FILE: cert, CURL_CA_BUNDLE: cert }
    const box = await openBox(SANDBOX, { network: [REMOTE], mounts: [cert], env })
    expect(await fetchAll(box, `http://${await serve(REMOTE)}`)).toEqual(['hello', 'hello', 'hello'])
    expect(await fetchAll(box, `https://${secure}`)).toEqual(['hello', 'hello', 'hello'])
    expect(box.refused).toEqual([])
  })

  test('listed loopback ports keep their address', async ({ skip }) => {
    needs(skip, 'curl', 'python3')
    const [first, second] = [await serve('127.0.0.1'), (await serve('127.0.0.1')).replace('127.0.0.1', 'localhost')]
    const box = await openBox(SANDBOX, { network: [first, second] })
    expect(await fetchAll(box, `http://${first}`)).toEqual(['hello', 'hello', 'hello'])
    expect(await fetchAll(box, `http://${second}`)).toEqual(['hello', 'hello', 'hello'])
  })

  test('a listed loopback port on IPv6 keeps its address, where the machine has it', async ({ skip }) => {
    needs(skip, 'curl')
    const listed = await serve('::1').then(
      (address) => address.replace('::1', '[::1]'),
      () => serve('127.0.0.1'),
    )
    const box = await openBox(SANDBOX, { network: [listed] })
    expect((await run(box, CLIENTS.curl(`http://${listed}`))).stdout).toBe('hello')
  })

  test("refusals are recorded once, and one box's list opens nothing for another", async ({ skip }) => {
    needs(skip, 'curl', 'python3')
    const [mine, theirs] = [await serve(REMOTE), await serve(REMOTE)]
    const [box, other] = [await openBox(SANDBOX, { network: [mine] }), await openBox(SANDBOX, { network: [theirs] })]
    expect((await run(other, CLIENTS.curl(theirs))).stdout).toBe('hello')
    expect(await fetchAll(box, `http://${theirs}`)).toEqual(['', '', ''])
    await run(box, CLIENTS.fetch('https://unlisted.invalid'))
    expect([box.refused, other.refused]).toEqual([[theirs, 'unlisted.invalid:443'], []])
  })

  test.for(['127.0.0.1', REMOTE])(
    'a reply from %s streams, and its connection ends with the box',
    async (host, { skip }) => {
      needs(skip, 'curl')
      const server = createServer((_, response) => response.write('first'))
      const address = await serve(host, server)
      const box = await openBox(SANDBOX, { network: [address] })
      const program = box.spawn(['curl', '-sN', address])
      const [[, response], [chunk]] = await Promise.all([once(server, 'request'), once(program.stdout, 'data')])
      expect(String(chunk)).toBe('first')
      await Promise.all([once(response, 'close'), box.close()])
    },
  )

  test('a request that cannot be passed on fails alone', async ({ skip }) => {
    needs(skip, 'curl')
    const address = await serve(REMOTE)
    const box = await openBox(SANDBOX, { network: [address] })
    const script = `curl -s -H 'Trailer: X' ${address}; curl -s -d body ${address}`
    expect((await run(box, script)).stdout).toBe('hello')
  })

  test("the agent's own servers stay on its own loopback", async () => {
    const script = `const server = http.createServer((_, r) => r.end('mine')).listen(8000, async () => {
      console.log(await (await fetch('http://localhost:8000')).text()); process.exit() })`
    expect((await run(await openBox(SANDBOX, { network: [REMOTE] }), ['node', '-e', script])).stdout).toBe('mine\n')
  })
})

test('an entry admits its own host and port, and nothing that merely looks like it', () => {
  const name = fc.stringMatching(/^[g-w]{1,6}\.[g-w]{2,4}$/)
  const property = fc.property(name, fc.integer({ min: 1, max: 65534 }), (host, port) => {
    const admits = (entry, text) => isListed([entry], parseAddress(text))
    expect(admits(host, `${host.toUpperCase()}.:${port}`)).toBe(true)
    expect([port, port + 1].map((asked) => admits(`${host}:${port}`, `${host}:${asked}`))).toEqual([true, false])
    const near = [`a.${host}`, host, `a${host}`, `a.${host}.z`].map((asked) => `${asked}:${port}`)
    expect(near.map((asked) => admits(`*.${host}`, asked))).toEqual([true, false, false, false])
    expect(near.map((asked) => admits(host, asked))).toEqual([false, true, false, false])
    expect(parseAddress(`${host}@other:${port}`)).toBeUndefined()
  })
  fc.assert(property, { seed: 1 })
})

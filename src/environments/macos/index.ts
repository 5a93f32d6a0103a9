import { once } from 'node:events'
import { type AddressInfo, createServer } from 'node:net'
import type { Box, Isolation, Policy } from '../../contracts/isolation.ts'
import { ownPath } from '../../input/own-package.ts'
import { openHostBox } from '../host-box.ts'
import { certificatesFor } from '../network/certificates.ts'
import { loopbackPorts, proxyVariables } from '../network/hosts.ts'
import { openProxy } from '../network/proxy.ts'
import { leadsOut, routesOf } from '../network/routes.ts'
import { selfTest } from '../self-test.ts'
import { viewOf } from '../view/index.ts'
import { isReadable } from '../view/rules.ts'
import { seatbeltProfile } from './profile.ts'

export const platform: NodeJS.Platform = 'darwin'

export async function start(): Promise<Isolation> {
  const open = (policy: Policy): Promise<Box> => openMacBox('/usr/bin/sandbox-exec', policy)
  const isolation: Isolation = { mode: 'macos_sandbox', sealed: true, mapsPaths: false, open }
  await selfTest(isolation)
  return isolation
}

/** There are no network namespaces here: the proxy listens on the host's loopback, and the profile admits its port. */
export async function openMacBox(sandboxExec: string, policy: Policy): Promise<Box> {
  const { network } = policy
  const view = await viewOf(policy)
  const preload = ownPath('assets/sandbox/tunnel.cjs')
  const routes = routesOf(policy)
  const certificates = certificatesFor(routes, false)
  const proxy = openProxy(routes, (outcome, address) => box[outcome].push(address))
  let port: number | undefined
  if (leadsOut(routes)) {
    const server = createServer().listen(0, '127.0.0.1').unref()
    proxy.serve(server)
    await once(server, 'listening')
    port = (server.address() as AddressInfo).port
  }
  const box: Box = openHostBox(policy, ({ command, env, ...launch }, own) => {
    const binds = [
      ...policy.binds,
      ...certificates.binds,
      ...own.map((host) => ({ host, writable: true })),
      { host: preload },
    ]
    const ports = port ? [port, ...loopbackPorts(network).map((address) => address.port)] : []
    return {
      ...launch,
      command: [sandboxExec, '-p', seatbeltProfile(view, binds, ports), ...command],
      env: { ...certificates.env, ...env, ...(port && proxyVariables(network, port, preload, env)) },
    }
  })
  const { close } = box
  const canRead = (host: string): boolean => isReadable(view.rules, host)
  return Object.assign(box, { canRead, close: () => close().finally(proxy.close) })
}

import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import type { Service } from '../../../contracts/image.ts'
import type { Container } from '../container/container.ts'
import { systemTool } from '../container/kit.ts'
import { entering } from '../container/program.ts'

export function namesOf({ name, aliases, hostname }: Service): string[] {
  return [...new Set([name, ...aliases, hostname ?? name])]
}

/** A container that is alone has only its loopback. */
export function addressOf(services: Service[], service: Service): string {
  const number = services.indexOf(service) + 2
  return services.length > 1 ? `172.30.${number >> 8}.${number & 255}` : '127.0.1.1'
}

export function hostsFile(services: Service[]): string {
  const lines = services.map((service) => `${addressOf(services, service)}\t${namesOf(service).join(' ')}\n`)
  return `127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n${lines.join('')}`
}

/** Gives each container an `eth0` on one bridge, which lies beside the first one's holder, where no program reaches it. */
export async function linkContainers(containers: Container[]): Promise<void> {
  const services = containers.map(({ plan }) => plan.service)
  const [hub] = containers as [Container]
  await configure(
    [...entering(hub, []), `--net=/proc/${hub.holder.outer}/ns/net`],
    ['link add name hub up type bridge'].concat(
      containers.map(
        ({ holder }, index) => `link add name port${index} master hub up type veth peer name eth0 netns ${holder.init}`,
      ),
    ),
  )
  await Promise.all(
    containers.map((container) =>
      configure(entering(container, ['net']), [
        `address add ${addressOf(services, container.plan.service)}/16 dev eth0`,
        'link set dev eth0 up',
      ]),
    ),
  )
}

async function configure([nsenter = '', ...args]: string[], commands: string[]): Promise<void> {
  const running = promisify(execFile)(nsenter, [...args, systemTool('ip'), '-batch', '-'])
  running.child.stdin?.on('error', () => {}).end(`${commands.join('\n')}\n`)
  await running
}

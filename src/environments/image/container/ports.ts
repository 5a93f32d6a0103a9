// Runs in the launcher.
import type { Server } from 'node:net'
import type { Inside, Sandbox } from '../../launcher/messages.ts'
import { type BoxProxy, type ConnectionReport, MAX_CONNECTIONS, openProxy } from '../../network/proxy.ts'

type Port = Sandbox['ports'][number]

interface Turn {
  ports: Port[]
  proxy: BoxProxy
  end(): void
}

/**
 * A container's ways out. They stay open for as long as it does, so that no program can put a server of its own on
 * one between two phases. The grants of the newest running program decide where they lead, for every process.
 */
export class ContainerPorts {
  readonly #servers = new Set<Server>()
  readonly #turns: Turn[] = []

  add(server: Server, port: Port): void {
    this.#servers.add(server)
    server.maxConnections = MAX_CONNECTIONS
    server.on('error', () => {})
    server.on('connection', (client) => {
      const turn = this.#turns.at(-1)
      const granted = turn?.ports.find((other) => keyOf(other) === keyOf(port))
      if (turn && granted) void turn.proxy.accept(client, granted.outside)
      else client.destroy()
    })
  }

  takeTurn({ routes, ports, watch }: Inside, report: ConnectionReport): Turn {
    const proxy = openProxy(routes, report, watch)
    for (const server of this.#servers) proxy.files.count(server)
    const end = (): void => {
      this.#turns.splice(this.#turns.indexOf(turn), 1)
      proxy.close()
    }
    const turn = { ports, proxy, end }
    this.#turns.push(turn)
    return turn
  }

  close(): void {
    for (const server of this.#servers) server.close()
    this.#servers.clear()
  }
}

export function keyOf({ inside }: Port): string {
  return `${inside.host} ${inside.port}`
}

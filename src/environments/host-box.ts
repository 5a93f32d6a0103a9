import { mkdirSync } from 'node:fs'
import type { Box, Policy } from '../contracts/isolation.ts'
import { behindShim } from './installation/shim.ts'
import { openGroup, removeSoon } from './launcher/client.ts'
import type { Launch } from './launcher/messages.ts'
import { shortRoot, spoolRoot } from './scratch.ts'
import { environmentOf } from './variables.ts'

/** Programs put Unix sockets below TMPDIR, and the whole path of a socket has room for about 100 bytes. */
const MAX_TMPDIR_BYTES = 45

let serial = 0

/** A box whose programs see the host's own paths. `confine` amends each launch, given the box's own folders. */
export function openHostBox(policy: Policy, confine?: (launch: Launch, own: string[]) => Launch): Box {
  const name = (serial++).toString(36)
  const home = `${policy.scratch}/h${name}`
  const near = `${policy.scratch}/t${name}`
  const temporary = Buffer.byteLength(near) > MAX_TMPDIR_BYTES ? `${shortRoot()}/t${name}` : near
  const group = openGroup(() => {}, policy.limits)
  let made = false
  const make = (): void => {
    if (!made) for (const folder of [home, temporary]) mkdirSync(folder, 0o700)
    made = true
  }
  return {
    get home() {
      make()
      return home
    },
    folders: temporary === near ? [] : [temporary],
    refused: [],
    reached: [],
    processes: group.processes,
    path: (host) => host,
    canRead: () => true,
    spawn([file = '', ...args], { env, input, last } = {}) {
      make()
      const launch = {
        command: [behindShim(file), ...args],
        cwd: policy.cwd,
        env: { ...environmentOf(policy, home, temporary), ...env },
        input,
        last,
        spool: spoolRoot(),
      }
      return group.spawn(confine?.(launch, [home, temporary]) ?? launch)
    },
    async close() {
      await group.close()
      if (temporary !== near) removeSoon(temporary)
    },
  }
}

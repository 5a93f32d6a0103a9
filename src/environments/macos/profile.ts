import type { Bind } from '../../contracts/isolation.ts'
import { ancestors, trace } from '../../files/paths.ts'
import type { View } from '../view/index.ts'

// Services that could start a program outside (launchd, Launch Services, Apple events), resolve names, or open the
// keychain are left out. `process-info*` is not covered by the default, and shows other processes' environments.
const BASE = `(version 1)
(deny default)
(deny process-info*)
(allow process-exec process-fork)
(allow process-info* signal (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name-prefix "kern.max") (sysctl-name-prefix "net.routetable.")
  (sysctl-name "kern.argmax" "kern.boottime" "kern.hostname" "kern.ngroups" "kern.secure_kernel" "kern.usrstack64"
    "kern.version" "sysctl.proc_cputype" "vm.loadavg"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.logger" "com.apple.logd"
  "com.apple.system.notification_center" "com.apple.bsd.dirhelper" "com.apple.trustd.agent"))
(allow ipc-posix-sem)
(allow pseudo-tty)
(allow system-socket (socket-domain AF_UNIX))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx")
  (literal "/dev/dtracehelper") (literal "/dev/stdin") (literal "/dev/stdout") (literal "/dev/stderr") (subpath "/dev/fd"))
(allow file-read* file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+") (extension "com.apple.sandbox.pty")))`

/** A Seatbelt profile with the grants of the Linux sandbox. Of the rules that match an operation, the last decides. */
export function seatbeltProfile({ rules, links }: View, binds: Bind[], ports: number[]): string {
  const lines = [BASE]
  const reached = [...links.keys()]
  for (const [path, readable] of rules) {
    lines.push(`(${readable ? 'allow' : 'deny'} file-read* (subpath ${quote(path)}))`)
    if (readable) reached.push(path)
  }
  const traced = binds.map(({ host, writable }) => ({ ...trace(host), writable }))
  for (const { real, links, writable } of traced.sort((a, b) => a.real.length - b.real.length)) {
    const below = `(subpath ${quote(real)})`
    reached.push(real, ...links.keys())
    lines.push(`(allow file-read* ${below})`, `(${writable ? 'allow' : 'deny'} file-write* ${below})`)
    lines.push(`(allow network-outbound (remote unix-socket ${below}))`)
    if (writable) lines.push(`(allow network-bind network-inbound (local unix-socket ${below}))`)
  }
  // Resolving a path takes a look at each folder and link on the way, which does not include listing them.
  for (const path of new Set(reached.flatMap(ancestors)))
    lines.push(`(allow file-read-metadata (literal ${quote(path)}))`)
  for (const port of ports) lines.push(`(allow network-outbound (remote tcp "localhost:${port}"))`)
  return lines.join('\n')
}

function quote(path: string): string {
  return `"${path.replace(/["\\]/g, '\\$&')}"`
}

import { readProc } from '../launcher/processes.ts'

/** What one process holds. Sizes are in bytes, and leave out mapped files, which the kernel can drop. */
export interface ProcessUse {
  pid: number
  parent: number
  threads: number
  own: number
  shared: number
  /** Equal for two processes that have one address space. */
  layout: string
}

/** Quick, but a page that several processes map counts for each. */
export function readProcessUse(pid: number): ProcessUse {
  const status = readProc(`${pid}/status`)
  return {
    pid,
    parent: field(status, 'PPid'),
    threads: field(status, 'Threads'),
    own: (field(status, 'RssAnon') + field(status, 'VmSwap')) * 1024,
    shared: field(status, 'RssShmem') * 1024,
    layout: `${field(status, 'VmSize')} ${field(status, 'VmRSS')}`,
  }
}

/** The same with each page counted once in all. The kernel has to walk the pages for this. */
export function withoutRepeats(uses: ProcessUse[]): ProcessUse[] {
  const layouts = new Map(uses.map(({ pid, layout }) => [pid, layout]))
  // Between vfork and exec, a child shows its parent's memory as its own.
  const apart = uses.filter(({ parent, layout }) => layouts.get(parent) !== layout)
  return apart.map((use) => {
    const rollup = readProc(`${use.pid}/smaps_rollup`)
    if (!rollup.includes('Pss_Anon')) return readProcessUse(use.pid)
    const own = (field(rollup, 'Pss_Anon') + field(rollup, 'SwapPss')) * 1024
    return { ...use, own, shared: field(rollup, 'Pss_Shmem') * 1024 }
  })
}

/** The sum for a box that also holds so many bytes of files in memory. Its shared pages may be those same files. */
export function memoryOf(uses: ProcessUse[], inFiles: number): number {
  const sum = (key: 'own' | 'shared'): number => uses.reduce((total, use) => total + use[key], 0)
  return sum('own') + Math.max(sum('shared'), inFiles)
}

/** The number after a name at the start of a line, in one of the kernel's files. 0 if there is none. */
export function field(text: string, name: string): number {
  const at = `\n${text}`.search(new RegExp(`\n${name}[: ]`))
  return at === -1 ? 0 : Number.parseInt(text.slice(at + name.length + 1), 10)
}

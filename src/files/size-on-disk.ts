import { execFile } from 'node:child_process'

/** The bytes that a folder takes on the disk, leaving out what cannot be read. `wrap` may change who runs the command. */
export function sizeOnDisk(folder: string, wrap = (command: string[]): string[] => command): Promise<number> {
  const [program = '', ...args] = wrap(['du', '-skx', '--', folder])
  return new Promise((resolve) =>
    execFile(program, args, (_, stdout) => resolve((Number.parseInt(stdout, 10) || 0) * 1024)),
  )
}

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createWriteStream, type WriteStream } from 'node:fs'
import { createInterface } from 'node:readline'
import { stripVTControlCharacters } from 'node:util'

/** How Buildah and Podman, BuildKit, and Docker's older builder announce a step. BuildKit repeats the one that failed. */
const STEP =
  /^(?:(?:\[\d+\/\d+\] )?STEP (\d+)\/(\d+):|(?:#\d+| >) \[(?:\S+ +)? *(\d+)\/(\d+)\]|Step (\d+)\/(\d+) :) (.*?):?$/
const KEPT_LINES = 4
const MAX_LINE = 200

/**
 * Runs a command in a process group that ends when our end of its input closes, as it does if we are killed.
 * Descriptor 3 is a lock: it stays held until then, but no daemon inherits it.
 *
 * Podman and Buildah leave their container mounted if they are ended in a build. So their steps are ended first, which
 * are the processes without the build's arguments. The build then fails, and cleans up.
 */
const SUPERVISE = `
end_steps() {
  for stat in $(grep -ls ") . [0-9]* $$ " /proc/[0-9]*/stat); do
    process=\${stat%/stat}
    grep -qs -e --iidfile= "$process/cmdline" || kill -TERM "\${process#/proc/}"
  done
}
exec 4<&0 </dev/null
trap : TERM
{
  trap '' TERM
  read -r _ <&4
  case "$1 $2" in 'podman build' | 'buildah build') for _ in $(seq 50); do end_steps; sleep 0.2; done ;; esac
  kill -TERM 0; sleep 10; kill -KILL 0
} >/dev/null 2>&1 3<&- &
"$@" 3<&- 4<&-`

export interface Step {
  number: number
  of: number
  text: string
}

/** Runs an engine's commands, keeps all that they say in a file, and follows their steps. */
export class BuildLog {
  readonly file: string
  step: Step | null = null
  /** What was said last. */
  readonly tail: string[] = []
  readonly #stream: WriteStream
  readonly #lock: number
  readonly #onLine: (line: string) => void

  constructor(file: string, lock: number, onLine: (line: string) => void) {
    this.file = file
    this.#stream = createWriteStream(file).on('error', () => {})
    this.#lock = lock
    this.#onLine = onLine
  }

  /** Whether the command succeeded. Its output goes to `output` in place of the log, if that is given. */
  async run(command: string[], signal: AbortSignal, output?: string[]): Promise<boolean> {
    signal.throwIfAborted()
    this.tail.length = 0
    const child = spawn('/bin/sh', ['-c', SUPERVISE, 'aec-build', ...command], {
      stdio: ['pipe', 'pipe', 'pipe', this.#lock],
      detached: true,
    })
    const { stdin, stdout, stderr } = child as typeof child & Record<'stdin' | 'stdout' | 'stderr', object>
    createInterface({ input: stdout }).on('line', (line) => (output ? output.push(line) : this.#note(line)))
    createInterface({ input: stderr }).on('line', (line) => this.#note(line))
    const stop = (): unknown => stdin.destroy()
    signal.addEventListener('abort', stop)
    child.once('exit', () => killGroup(child.pid))
    try {
      const [code] = await once(child, 'close')
      signal.throwIfAborted()
      return code === 0
    } finally {
      signal.removeEventListener('abort', stop)
    }
  }

  close(): Promise<void> {
    return new Promise((done) => this.#stream.end(done))
  }

  #note(raw: string): void {
    this.#stream.write(`${raw}\n`)
    const line = stripVTControlCharacters(raw).trimEnd()
    const [, number, of, text] = STEP.exec(line)?.filter((part) => part !== undefined) ?? []
    if (text !== undefined) {
      this.step = { number: Number(number), of: Number(of), text: shorten(text) }
      this.tail.length = 0
    } else if (line && this.tail.push(shorten(line)) > KEPT_LINES) this.tail.shift()
    this.#onLine(line)
  }
}

function killGroup(leader: number | undefined): void {
  try {
    if (leader) process.kill(-leader, 'SIGKILL')
  } catch {
    // Nothing was left.
  }
}

function shorten(line: string): string {
  return line.length > MAX_LINE ? `${line.slice(0, MAX_LINE)}…` : line
}

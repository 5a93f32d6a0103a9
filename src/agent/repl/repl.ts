import { fork } from 'node:child_process'
import { closeSync, openSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { type BirpcReturn, createBirpc } from 'birpc'
import { AGENT_PROGRAM } from '../../contracts/built-in-agent.ts'
import { messageOf } from '../../input/errors.ts'
import { ownPath } from '../../input/own-package.ts'
import { operationsOf } from '../operations.ts'
import { preview } from '../preview.ts'
import type { Session } from '../session.ts'
import { adopt, killGroup } from '../shell.ts'
import { takeOutput } from './output.ts'
import { type HostFunctions, KERNEL_FLAG, type KernelFunctions, type KernelSetup } from './protocol.ts'

const PING_MS = 250
/** Time for a kernel to stop a loop by itself, which keeps its variables. */
const GRACE_MS = 2000
const START_MS = 20_000
const SETTLE_MS = 5000

interface Kernel {
  rpc: BirpcReturn<KernelFunctions, HostFunctions>
  /** When it must next have answered. */
  deadline: number
  /** Settles with the cause. */
  lost: Promise<string>
  kill(cause: string): void
}

/** A session's REPL. Its kernel is a process of its own, started at the first cell and again after it is lost. */
export class Repl {
  readonly #session: Session
  #kernel: Kernel | null = null
  #cells = 0
  /** What the model has yet to hear of a lost kernel. */
  #loss = ''
  variables: string[] = []

  constructor(session: Session) {
    this.#session = session
  }

  /** Gives what the model sees of a cell, or throws that if the cell failed. */
  async run(code: string, callId: string | null): Promise<string> {
    const earlier = this.#takeLoss()
    this.#kernel ??= this.#start()
    const kernel = this.#kernel
    const result = await this.#watch(kernel, kernel.rpc.run(code, callId, ++this.#cells))
    if (result) this.variables = result.variables
    const text = earlier + (result?.text ?? this.#takeLoss().trimEnd())
    if (!result || result.failed) throw new Error(text)
    return text
  }

  /** Gives background tasks a moment, in which they may still start a child or be written to. */
  async settle(): Promise<void> {
    const { inbox, family, signal } = this.#session
    const kernel = this.#kernel
    const over = sleep(SETTLE_MS, false, { ref: false })
    while (kernel && inbox.size === 0 && family.running.length === 0 && !signal.aborted) {
      if (!(await Promise.race([over, kernel.lost.then(() => false), kernel.rpc.busy()]))) return
      await sleep(20)
    }
  }

  stop(): void {
    this.#kernel?.kill('it was closed')
  }

  /** Null if the kernel is lost first: it exits, stays blocked, or the session is cancelled. */
  async #watch<Result>(kernel: Kernel, work: Promise<Result>): Promise<Result | null> {
    const { signal, tree } = this.#session
    const { cell_timeout } = tree.settings
    const patience = cell_timeout * 1000 + GRACE_MS
    const extend = (): void => {
      kernel.deadline = Date.now() + patience
    }
    // A new kernel has longer, as it has yet to start.
    kernel.deadline = Math.max(kernel.deadline, Date.now() + patience)
    const watchdog = setInterval(() => {
      if (signal.aborted) kernel.kill('the turn was cancelled')
      else if (Date.now() > kernel.deadline) kernel.kill(`it was blocked for more than ${cell_timeout} s`)
      else kernel.rpc.busy().then(extend, () => {})
    }, PING_MS)
    try {
      return await Promise.race([work, kernel.lost.then(() => null)])
    } finally {
      clearInterval(watchdog)
      extend()
    }
  }

  #start(): Kernel {
    const session = this.#session
    const { tree, id, historyFile, family } = session
    const { settings, folder, cwd, mcp } = tree
    const outputFile = join(folder, `${id}.out`)
    const setup: KernelSetup = {
      settings,
      sessionId: id,
      lastChild: family.lastNumber,
      servers: mcp.names,
      historyFile,
      outputFile,
    }
    const output = openSync(outputFile, 'a')
    const child = fork(ownPath(AGENT_PROGRAM), [KERNEL_FLAG, JSON.stringify(setup)], {
      cwd,
      detached: true,
      execArgv: ['--no-warnings'],
      serialization: 'advanced',
      stdio: ['ignore', output, output, 'ipc'],
    })
    closeSync(output)
    const commands = new Set<number>()
    const killAll = (): void => [child.pid, ...commands].forEach(killGroup)
    let cause: string | undefined
    const lost = new Promise<string>((resolve) => {
      child.on('exit', (code, signal) => resolve(cause ?? `its process exited with ${signal ?? `code ${code}`}`))
      child.on('error', (error) => resolve(`it could not start: ${messageOf(error)}`))
    }).then((why) => {
      killAll()
      const printed = preview(takeOutput(outputFile), settings.preview_chars)
      const names =
        this.variables.length > 0 ? `These variables are gone: ${this.variables.join(', ')}.` : 'It held no variables.'
      this.#loss = `${printed}[The REPL's state was lost, as ${why}. ${names} Its background tasks have stopped. Files are as they were, and the next cell starts a new REPL.]\n`
      this.variables = []
      this.#kernel = null
      return why
    })
    const perform: HostFunctions['perform'] = async (name, input, callId) => {
      const operation = operationsOf(session)[name]
      if (!operation) throw new Error(`${name} is not available`)
      return operation.run(input, session, callId)
    }
    const rpc = createBirpc<KernelFunctions, HostFunctions>(
      { perform, track: (group, alive) => void (alive ? commands.add(group) : commands.delete(group)) },
      {
        post: (message) => child.connected && child.send(message, () => {}),
        on: (take) => child.on('message', take),
        timeout: -1,
      },
    )
    const kill = (why: string): void => {
      cause ??= why
      killAll()
    }
    adopt(child)
    return { rpc, lost, kill, deadline: Date.now() + settings.cell_timeout * 1000 + START_MS }
  }

  #takeLoss(): string {
    const loss = this.#loss
    this.#loss = ''
    return loss
  }
}

// The process that runs one session's cells. Cells share its global scope, so it imports what they might redefine.
import { fstatSync, writeSync } from 'node:fs'
import process from 'node:process'
import { clearTimeout, setImmediate, setTimeout } from 'node:timers'
import { inspect, types } from 'node:util'
import { createBirpc } from 'birpc'
import { preview } from '../preview.ts'
import { MAX_OUTPUT } from '../shell.ts'
import { type Cell, currentCell, evaluate } from './cell.ts'
import { globalsOf } from './globals.ts'
import { takeOutput } from './output.ts'
import type { CellResult, HostFunctions, KernelFunctions, KernelSetup } from './protocol.ts'
import { LAST, rewrite } from './rewrite.ts'

const setup: KernelSetup = JSON.parse(process.argv[3] ?? '')
const { cell_timeout, preview_chars } = setup.settings
// Code that finds `process.send` takes it for a channel of its own.
const post = process.send?.bind(process)
process.send = undefined
const host = createBirpc<HostFunctions, KernelFunctions>(
  { run, busy: () => process.getActiveResourcesInfo().some((kind) => kind === 'Timeout' || kind === 'ProcessWrap') },
  { post: (message) => post?.(message), on: (take) => process.on('message', take), timeout: -1 },
)
const out: Record<number, string> = {}
const api = globalsOf(setup, host)
Object.assign(globalThis, api.globals, { $out: out, _: undefined })
// Some globals, such as `crypto`, have only a getter, and would ignore a cell's own variable of that name.
for (const [name, { get, set, configurable }] of Object.entries(Object.getOwnPropertyDescriptors(globalThis))) {
  if (get && !set && configurable)
    Object.defineProperty(globalThis, name, {
      set: (value) => Object.defineProperty(globalThis, name, { value, writable: true }),
    })
}
const builtIn = new Set(Object.keys(globalThis))

Object.assign(inspect.defaultOptions, { depth: 6, breakLength: 120, maxStringLength: null })
for (const stream of [process.stdout, process.stderr]) {
  const write = stream.write.bind(stream) as (...args: unknown[]) => boolean
  // A loop that prints for ever must not fill the disk.
  stream.write = (...args: unknown[]) => fstatSync(1).size >= MAX_OUTPUT || write(...args)
}
process.on('uncaughtException', (error) => print(`[in the background] ${describe(error)}`))
process.on('disconnect', () => process.exit())

async function run(code: string, callId: string | null, number: number): Promise<CellResult> {
  const cell: Cell = { callId, waits: new Set() }
  let shown: { failed: boolean; text: string } | undefined
  const finished = currentCell
    .run(cell, async () => show(await evaluate(rewrite(code), `cell-${number}`, cell_timeout)))
    .then(
      (text) => ({ failed: false, text }),
      (error) => ({ failed: true, text: describe(error) }),
    )
    .then((outcome) => {
      if (shown) print(`[cell ${number} has ended] ${outcome.text}`)
      shown = outcome
    })
  await within(finished, cell_timeout)
  if (!shown) {
    // Commands have their own timeouts, and children their own limits.
    await Promise.race([finished, Promise.allSettled(cell.waits)])
    do await Promise.race([finished, api.children()])
    while (!(await within(finished, 0.5)) && api.hasChildren())
  }
  shown ??= {
    failed: true,
    text: `[This cell timed out after ${cell_timeout} s, and is left running in the background. No variable was lost. What it prints will come with a later cell. process.exit() ends it, and all variables with it.]`,
  }
  await api.started()
  await new Promise((resolve) => setImmediate(resolve))
  const whole = (takeOutput(setup.outputFile) + shown.text).trimEnd()
  out[number] = whole
  const text = preview(whole, preview_chars, `the whole is in $out[${number}]`) || '[no output]'
  return { text, failed: shown.failed, variables: Object.keys(globalThis).filter((name) => !builtIn.has(name)) }
}

function show(completion: unknown): string {
  const value = typeof completion === 'object' && completion && LAST in completion ? completion[LAST] : completion
  if (value === undefined) return ''
  Object.assign(globalThis, { _: value })
  const printed = fstatSync(1).size > 0 ? '=> ' : ''
  if (types.isPromise(value)) return `${printed}[a promise: await _ for its value]`
  return printed + (typeof value === 'string' ? value : inspect(value))
}

function describe(error: unknown): string {
  if (!types.isNativeError(error)) return `Thrown: ${inspect(error)}`
  if ('code' in error && error.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT')
    return `[This cell timed out, and was stopped after blocking for ${cell_timeout} s. Only the rest of the cell was lost: all variables are kept.]`
  const place = /cell-\d+:\d+(?=:)/.exec(error.stack ?? '')
  const cause = types.isNativeError(error.cause) ? ` (${error.cause.message})` : ''
  return `${error.name}: ${error.message}${cause}${place ? `\n  at ${place}` : ''}`
}

function print(line: string): void {
  if (fstatSync(1).size < MAX_OUTPUT) writeSync(1, `${line}\n`)
}

/** Whether the work ends in time. */
function within(work: Promise<void>, seconds: number): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, seconds * 1000, false).unref()
    work.then(() => {
      clearTimeout(timer)
      resolve(true)
    })
  })
}

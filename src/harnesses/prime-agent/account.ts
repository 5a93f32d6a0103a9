import { setTimeout as sleep } from 'node:timers/promises'
import type { SessionEnd } from '../../contracts/harness.ts'
import type { JsonObject } from '../../contracts/json.ts'
import type { Spend } from '../../contracts/record.ts'
import { asText } from '../../input/json.ts'
import { logsOf, type Setup } from '../setup.ts'
import { childIdOf } from './links.ts'
import { SessionTree } from './session-tree.ts'

const POLL_MS = 100
/** Kernel snapshots are pickles, and `harness_state.json` is kept with the refinement. */
const WORTH_KEEPING = /\.jsonl$|\/rlm-subagent\.json$/

/** One session of Prime in either mode: it follows the session files, meters each call once, and keeps the evidence. */
export class Account {
  readonly tree: SessionTree
  /** The folder below `logs/`. */
  readonly logs: string
  compacted = false
  /** True if the event stream lost a line, which only the root's file can make up for. */
  streamTorn = false
  #refined = false
  /** What Prime last said of each child, by its own id for it. */
  readonly #statuses = new Map<string, string>()
  /** By timestamp, how many more of the root's calls the stream has given than its file. */
  readonly #ahead = new Map<number, number>()
  readonly #mode: 'json' | 'acp'
  readonly #setup: Setup
  readonly #stop = new AbortController()
  readonly #following: Promise<void>

  constructor(setup: Setup, mode: 'json' | 'acp') {
    this.#mode = mode
    this.#setup = setup
    this.logs = logsOf('prime', setup.session)
    this.tree = new SessionTree(setup.session.state, {
      trace: (entry) => setup.context.evidence.trace(entry),
      call: (session, spend, time) => {
        const streamed = mode === 'json' && !session.header?.parentFile && session === this.tree.root
        if (streamed) this.meterRoot('file', spend, time)
        else setup.context.meter.report('agent', spend)
      },
    })
    this.#following = this.#follow()
    this.#following.catch(() => {})
  }

  get refined(): boolean {
    return this.#refined || this.tree.sessions.some(({ refinements }) => refinements > 0)
  }

  noteRefinement(): void {
    this.#refined = true
  }

  noteChild({ id, status }: JsonObject): void {
    this.#statuses.set(asText(id) ?? '', asText(status) ?? '')
  }

  /** In JSON mode the root's calls come twice, though either source may lose one. The first to give a call reports it. */
  meterRoot(source: 'stream' | 'file', spend: Spend, time: number): void {
    const before = this.#ahead.get(time) ?? 0
    const after = before + (source === 'stream' ? 1 : -1)
    if (after === 0) this.#ahead.delete(time)
    else this.#ahead.set(time, after)
    if (Math.abs(after) > Math.abs(before)) this.#setup.context.meter.report('agent', spend)
  }

  /** Each child that its parent did not cancel: whether Prime calls it active, and what its file shows, if it has one. */
  children(): { active: boolean; awaiting?: string | null; stopReason?: string | null }[] {
    const saved = new Map(this.tree.children.map((child) => [childIdOf(child), child.progress]))
    return [...new Set([...saved.keys(), ...this.#statuses.keys()])]
      .filter((id) => this.#statuses.get(id) !== 'cancelled')
      .map((id) => ({
        active: ['queued', 'running'].includes(this.#statuses.get(id) ?? ''),
        awaiting: saved.get(id)?.awaiting,
        stopReason: saved.get(id)?.stopReason,
      }))
  }

  unfinishedChildren(): number {
    return this.children().filter(({ active, awaiting, stopReason }) =>
      stopReason ? awaiting || stopReason === 'aborted' : active || awaiting,
    ).length
  }

  /** Stops following, and reads the files to their end. No process of the agent may be left. */
  async close(): Promise<void> {
    if (this.#stop.signal.aborted) return
    this.#stop.abort()
    await this.#following
    await this.tree.read(true)
  }

  /** Keeps the session files and a summary, and tells the meter if calls are missing. */
  async keep(end: SessionEnd): Promise<void> {
    const { agent, context } = this.#setup
    const { sessions, files, whole } = this.tree
    for (const { path, file } of files) {
      if (WORTH_KEEPING.test(path)) await context.evidence.keep(`${this.logs}/${path}`, file)
    }
    const total = (key: 'compactions' | 'refinements' | 'unreadableLines'): number =>
      sessions.reduce((sum, session) => sum + session[key], 0)
    const cutOff = context.meter.signal.aborted && sessions.some(({ progress }) => progress.awaiting === 'model')
    const gaps = Object.entries({
      compaction: this.compacted || total('compactions') > 0,
      refinement: this.refined,
      unreadable_files: !whole || total('unreadableLines') > 0,
      unreadable_stream: this.streamTorn && !this.tree.root,
      missing_child: this.#statuses.size > this.tree.children.length,
      unfinished_call: cutOff || sessions.some(({ progress }) => progress.undercounted),
    }).flatMap(([gap, present]) => (present ? gap : []))
    if (gaps.length > 0) context.meter.markIncomplete('agent')
    const summary = {
      version: agent.installation.version ?? end.version ?? null,
      mode: this.#mode,
      model: agent.model,
      exit_code: end.exitCode,
      model_completion: end.completion,
      provider_error: end.providerError,
      unfinished_children: this.unfinishedChildren(),
      compactions: total('compactions'),
      refinements: total('refinements'),
      unreadable_lines: total('unreadableLines'),
      usage_gaps: gaps,
      sessions: sessions.map(({ header, name, path }) => ({ id: header?.id, name: name ?? null, file: path })),
    }
    context.evidence.log(`${this.logs}/run.json`).write(`${JSON.stringify(summary, null, 2)}\n`)
  }

  async #follow(): Promise<void> {
    const { signal } = this.#stop
    while (await sleep(POLL_MS, true, { signal }).catch(() => false)) await this.tree.read(false)
  }
}

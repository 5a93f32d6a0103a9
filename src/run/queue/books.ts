import type { Total } from '../../evidence/ledger.ts'
import type { Account } from '../budget.ts'
import type { Connection } from './connection.ts'
import { type Claim, LEASE_MS } from './ticket.ts'

/** How long the books of a killed run wait for its resume. */
const KEEP_SECONDS = 7 * 24 * 3600

/** Raises what an account has spent to `total`, and its suite's sum with it. A total is two numbers, as `textOf` writes them. */
const RAISE = `
local function raise(account, total)
  local before = redis.call('HGET', KEYS[1], account) or '0'
  local due = tonumber(string.match(total, '%S+')) - tonumber(string.match(before, '%S+'))
  if due <= 0 then return false end
  redis.call('HSET', KEYS[1], account, total)
  redis.call('HINCRBYFLOAT', KEYS[1], string.match(account, '^[^\\t]*'), string.format('%.15f', due))
  return true
end`

const REPORT = `${RAISE}
local account, total, run, scheduler, token = unpack(ARGV)
if redis.call('EXISTS', KEYS[1]) == 0 then return {'unknown', '0', 0, 0} end
redis.call('SREM', KEYS[3], token)
if raise(account, total) then
  redis.call('XADD', KEYS[4], '*', 'event', 'spent', 'run', run, 'account', account, 'total', total)
end
local spent = redis.call('HGET', KEYS[1], string.match(account, '^[^\\t]*')) or '0'
local present = redis.call('GET', KEYS[2])
if not present then return {'away', spent, 0, 0} end
local isHeld = present == scheduler and redis.call('GET', KEYS[5]) == token
return {isHeld and 'held' or 'lost', spent, redis.call('PTTL', KEYS[2]), redis.call('SCARD', KEYS[3])}`

const BEAT = `
if redis.call('GET', KEYS[2]) ~= ARGV[1] then return 0 end
redis.call('EXPIRE', KEYS[1], ${KEEP_SECONDS})
return redis.call('PEXPIRE', KEYS[2], ${LEASE_MS})`

/** BullMQ has no way to hand a running job back to its worker, so this writes the job, its place and its lock. */
const RESTORE = `${RAISE}
local scheduler, prefix, state = ARGV[1], ARGV[2], cjson.decode(ARGV[3])
redis.call('HSET', KEYS[1], '/open', 1)
redis.call('EXPIRE', KEYS[1], ${KEEP_SECONDS})
for account, total in pairs(state.accounts) do raise(account, total) end
for suite, total in pairs(state.suites) do
  if tonumber(total) > tonumber(redis.call('HGET', KEYS[1], suite) or 0) then redis.call('HSET', KEYS[1], suite, total) end
end
for id, token in pairs(state.locks) do
  local job = prefix .. id
  if redis.call('GET', job .. ':lock') ~= token then
    if redis.call('EXISTS', job) == 1 then
      redis.call('LREM', prefix .. 'wait', 0, id)
      redis.call('LREM', prefix .. 'active', 0, id)
    end
    redis.call('HSET', job, 'name', 'trial', 'data', '{}', 'opts', '{}')
    redis.call('LPUSH', prefix .. 'active', id)
  end
  redis.call('SET', job .. ':lock', token, 'PX', ${LEASE_MS})
  redis.call('SADD', KEYS[3], token)
end
redis.call('PEXPIRE', KEYS[3], ${LEASE_MS})
redis.call('SET', KEYS[2], scheduler, 'PX', ${LEASE_MS})`

export interface Standing {
  /** `away`: the scheduler has fallen silent. `unknown`: Redis knows nothing of the run, and has noted nothing. */
  state: 'held' | 'lost' | 'away' | 'unknown'
  /** By the account's whole suite. */
  spent: number
  /** False after an outage, until each running trial has said what it spent meanwhile, or has lost its lease. */
  isComplete: boolean
  /** For how long the scheduler has been silent. */
  silentMs: number
}

/** What a scheduler knows, and Redis may have forgotten. */
export interface KnownState {
  accounts: [Account, Total][]
  suites: [string, number][]
  running: (readonly [jobId: string, Claim])[]
}

/**
 * A run's spend in Redis, by suite and by account, and its scheduler's sign of life. One script notes a worker's spend
 * and checks its lease and the budget, so no two workers can act on the same stale sum.
 */
export class Books {
  readonly #connection: Connection
  readonly #runId: string
  readonly #scheduler: string
  readonly #keys: [books: string, present: string, unheard: string]

  constructor(connection: Connection, runId: string, scheduler: string) {
    const { key } = connection
    this.#connection = connection
    this.#runId = runId
    this.#scheduler = scheduler
    this.#keys = [key('books', runId), key('scheduler', runId), key('unheard', runId)]
  }

  /** Notes all that the account has spent, even if its lease is lost. Null if Redis does not answer. */
  async report(account: Account, total: Total, jobId = '', token = ''): Promise<Standing | null> {
    const { redis, bullKey } = this.#connection
    const keys = [...this.#keys, bullKey('events'), bullKey(`${jobId}:lock`)]
    const values = [fieldOf(account), textOf(total), this.#runId, this.#scheduler, token]
    const answer = await redis.eval(REPORT, 5, ...keys, ...values).catch(() => null)
    if (!answer) return null
    const [state, spent, leftMs, unheard] = answer as [Standing['state'], string, number, number]
    return { state, spent: Number(spent), isComplete: unheard === 0, silentMs: LEASE_MS - leftMs }
  }

  /** False if Redis has forgotten this scheduler. */
  async beat(): Promise<boolean> {
    return (await this.#connection.redis.eval(BEAT, 3, ...this.#keys, this.#scheduler)) === 1
  }

  /** In one step, so that no worker finds its scheduler present and its lock gone. */
  async restore({ accounts, suites, running }: KnownState): Promise<void> {
    const { redis, bullKey } = this.#connection
    const state = {
      accounts: Object.fromEntries(accounts.map(([account, total]) => [fieldOf(account), textOf(total)])),
      suites: Object.fromEntries(suites.map(([suite, total]) => [suite, total.toFixed(15)])),
      locks: Object.fromEntries(running.map(([jobId, { token }]) => [jobId, token])),
    }
    await redis.eval(RESTORE, 3, ...this.#keys, this.#scheduler, bullKey(''), JSON.stringify(state))
  }

  async accounts(): Promise<[Account, Total][]> {
    const fields = Object.entries(await this.#connection.redis.hgetall(this.#keys[0]))
    return fields.filter(([field]) => field.includes('\t')).map(([field, total]) => [accountOf(field), totalOf(total)])
  }

  /** For an account that will report no more. Its spend stays in its suite's sum. */
  forget(account: Account): void {
    this.#connection.redis.hdel(this.#keys[0], fieldOf(account)).catch(() => {})
  }

  async close(): Promise<void> {
    await this.#connection.redis.del(...this.#keys)
  }
}

export function accountOf(field: string): Account {
  const [suite = '', arm = '', lease = ''] = field.split('\t')
  return { suite, arm, lease }
}

export function totalOf(text: string): Total {
  const [usd = 0, evaluation_usd = 0] = text.split(' ').map(Number)
  return { usd, evaluation_usd }
}

function textOf({ usd, evaluation_usd }: Total): string {
  return `${usd} ${evaluation_usd}`
}

function fieldOf({ suite, arm, lease }: Account): string {
  return [suite, arm, lease].join('\t')
}

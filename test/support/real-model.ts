// A real llama.cpp server on loopback, and a real LiteLLM proxy before it. Neither fetches or reports anything.
import { mkdtempSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { execa } from 'execa'
import { expect, vi } from 'vitest'
import { removeTree } from '../../src/files/remove-tree.ts'

const { AEC_TEST_LLAMA, AEC_TEST_GGUF, AEC_TEST_LITELLM } = process.env
if (!AEC_TEST_LLAMA || !AEC_TEST_GGUF) {
  throw new Error('Set AEC_TEST_LLAMA to llama-server, and AEC_TEST_GGUF to a small chat model.')
}
const MODEL = 'small'
export const KEY = 'sk-made-up-key-0123456789'

const LITELLM_OFFLINE = {
  LITELLM_MODE: 'PRODUCTION',
  LITELLM_TELEMETRY_DISABLED: 'true',
  LITELLM_LOCAL_MODEL_COST_MAP: 'True',
  LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS: 'True',
  LITELLM_LOCAL_AUTOROUTER_PRESETS: 'True',
  LITELLM_LOCAL_BLOG_POSTS: 'True',
  LITELLM_LOCAL_POLICY_TEMPLATES: 'True',
}

/** Its four slots share one cache of `context` tokens, as they do by default. */
export async function startLlama(context: number, more = {}) {
  // An agent's own limit on a reply overrides the server's, so each reply also ends at its first full stop.
  const flags = {
    model: AEC_TEST_GGUF,
    alias: MODEL,
    threads: 1,
    'ctx-size': context,
    temp: 0,
    'n-predict': 48,
    'reverse-prompt': '.',
    ...more,
  }
  const args = Object.entries(flags).flatMap(([name, value]) => [`--${name}`, String(value)])
  const server = await start(AEC_TEST_LLAMA, () => [...args, '--metrics', '--offline', '--no-ui'], '/health')
  /** The server's own totals. Its count of input leaves out what it read from its cache. */
  async function counts() {
    const metrics = await (await fetch(`${server.url}/metrics`)).text()
    const read = (name) => Number(new RegExp(`^llamacpp:${name} (\\S+)`, 'm').exec(metrics)[1])
    return { input_tokens: read('prompt_tokens_total'), output_tokens: read('tokens_predicted_total') }
  }
  return { ...server, counts }
}

/** `upstreams` has the address of a llama.cpp server for each name of a model. */
export function startLiteLlm(upstreams: Record<string, string>) {
  if (!AEC_TEST_LITELLM) throw new Error('Set AEC_TEST_LITELLM to litellm.')
  const model_list = Object.entries(upstreams).map(([model_name, url]) => ({
    model_name,
    litellm_params: { model: `hosted_vllm/${MODEL}`, api_base: `${url}/v1`, api_key: KEY, max_retries: 0 },
  }))
  const config = {
    model_list,
    general_settings: { master_key: KEY },
    litellm_settings: { drop_params: true },
    router_settings: { num_retries: 0, disable_cooldowns: true },
  }
  const argsIn = (home) => {
    writeFileSync(join(home, 'config.yaml'), JSON.stringify(config))
    return ['--config', 'config.yaml']
  }
  return start(AEC_TEST_LITELLM, argsIn, '/health/liveliness', LITELLM_OFFLINE)
}

async function start(program, argsIn, readyPath, env = {}) {
  const home = mkdtempSync(join(tmpdir(), 'server-'))
  const port = await freePort()
  const url = `http://127.0.0.1:${port}`
  const server = execa(program, [...argsIn(home), '--host', '127.0.0.1', '--port', String(port)], {
    cwd: home,
    env: { PATH: process.env.PATH, HOME: home, ...env },
    extendEnv: false,
    reject: false,
    all: true,
  })
  let output = ''
  server.all.on('data', (chunk) => {
    output += chunk
  })
  const stop = async () => {
    server.kill()
    await server
    removeTree(home)
  }
  const checkReady = async () => expect((await fetch(url + readyPath).catch(() => null))?.status, output).toBe(200)
  try {
    await vi.waitFor(checkReady, { timeout: 100_000, interval: 250 })
  } catch (error) {
    await stop()
    throw error
  }
  return { url, stop }
}

function freePort(): Promise<number> {
  return new Promise((resolve) => {
    const server = createServer().listen(0, '127.0.0.1', () => {
      const { port } = server.address()
      server.close(() => resolve(port))
    })
  })
}

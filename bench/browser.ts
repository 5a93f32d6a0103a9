import { type Browser, chromium, type Page } from 'playwright-core'
import which from 'which'

const ROUNDS = 5

export function launchChromium(): Promise<Browser> {
  return chromium.launch({
    executablePath: which.sync('chromium'),
    args: ['--disable-background-networking', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  })
}

export async function time(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now()
  await work()
  return (performance.now() - started) / 1000
}

/** Measures the cases in turns, so that a busy moment hits them alike. */
export async function medians<Case>(
  cases: Record<string, Case>,
  measure: (one: Case) => Promise<number>,
): Promise<Record<string, number>> {
  const entries = Object.entries(cases).map(([name, one]) => ({ name, one, seconds: [] as number[] }))
  for (let round = 0; round < ROUNDS; round++) for (const { one, seconds } of entries) seconds.push(await measure(one))
  return Object.fromEntries(entries.map(({ name, seconds }) => [name, seconds.sort((a, b) => a - b)[ROUNDS >> 1] ?? 0]))
}

/** Looks at every frame, where a locator soon looks only twice a second. */
export function appears(page: Page, selector: string): Promise<void> {
  return page.evaluate(async (wanted) => {
    while (!document.querySelector(wanted)) await new Promise(requestAnimationFrame)
  }, selector)
}

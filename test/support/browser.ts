import { once } from 'node:events'
import { type Browser, chromium } from 'playwright-core'
import { afterAll, expect, onTestFinished } from 'vitest'
import which from 'which'
import { needs } from './needs.ts'
import type { Project } from './project.ts'

const OFFLINE = [
  '--disable-background-networking',
  '--no-proxy-server',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
]

/** Gives the function that opens a page in a test. The test fails if the page throws, or breaks its own policy. */
export function useChromium() {
  let browser: Promise<Browser> | undefined
  afterAll(async () => (await browser)?.close())
  return async (url: string, { skip }, options = {}) => {
    needs(skip, 'chromium')
    browser ??= chromium.launch({ executablePath: which.sync('chromium'), args: OFFLINE })
    const page = await (await browser).newPage(options)
    const faults: string[] = []
    page.setDefaultTimeout(30_000)
    page.on('pageerror', (error) => faults.push(error.message))
    page.on('console', (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()))
    onTestFinished(async () => {
      await page.close()
      expect(faults).toEqual([])
    })
    await page.goto(url)
    return page
  }
}

/** Starts `aec view` for the length of a test, and gives the address that it prints. */
export async function view(project: Project, ...args: string[]) {
  const viewer = project.aec(['view', ...args])
  onTestFinished(async () => {
    viewer.kill()
    expect((await viewer).exitCode).toBe(0)
  })
  const [line] = await once(viewer.stdout, 'data')
  return new URL(String(line).trim())
}

import { useEffect, useLayoutEffect, useRef } from 'preact/hooks'
import type { Route } from './route.ts'

const SAVE_MS = 150
const READER_EVENTS = ['wheel', 'pointerdown', 'keydown']

/**
 * Back, Forward and a reload return to where the reader was. A link to another view starts at its top, as does another
 * page of a list. Any other link moves nothing. The browser's own way back comes too early, before a view has loaded its evidence.
 */
export function useScroll(route: Route, view: string | null): void {
  const last = useRef<string | null>(null)
  const page = useRef<string>(undefined)
  const returning = useRef<number | null>(history.state?.scrollY ?? null)
  const comeBack = (): void => {
    if (returning.current === null) return
    scrollTo(0, returning.current)
    if (Math.abs(scrollY - returning.current) < 1) returning.current = null
  }
  useEffect(() => {
    history.scrollRestoration = 'manual'
    let timer = 0
    const save = (): void => {
      if (returning.current === null) history.replaceState({ scrollY }, '')
    }
    addEventListener('scroll', () => {
      clearTimeout(timer)
      timer = window.setTimeout(save, SAVE_MS)
    })
    addEventListener('click', save, { capture: true })
    addEventListener('beforeunload', save)
    addEventListener('popstate', () => {
      clearTimeout(timer)
      returning.current = history.state?.scrollY ?? null
    })
    for (const event of READER_EVENTS)
      addEventListener(event, () => {
        returning.current = null
      })
    new ResizeObserver(comeBack).observe(document.body)
  }, [])
  useLayoutEffect(() => {
    if (view === null) return
    const isNew = view !== last.current
    last.current = view
    if (returning.current !== null) comeBack()
    else if (isNew) scrollTo(0, 0)
    else if (route.page && route.page !== page.current)
      document.querySelector('.pager')?.closest('.card')?.scrollIntoView()
    page.current = route.page
    // The link that led here is gone, and the keyboard should go on from the new view.
    if (isNew && document.activeElement === document.body)
      document.querySelector('main')?.focus({ preventScroll: true })
  }, [route, view])
}

import { useLayoutEffect, useState } from 'preact/hooks'

/** All that says what the page shows. It lives in the address, so that every view has a link. */
export type Route = Record<string, string | undefined>

const CHANGED = 'routechange'

/** For the one component that lasts as long as the page. */
export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute)
  // At once, since a change before the first paint must not be missed.
  useLayoutEffect(() => {
    const follow = (): void => setRoute(currentRoute())
    for (const event of ['hashchange', CHANGED]) addEventListener(event, follow)
  }, [])
  return route
}

export function href(route: Route): string {
  const given = Object.entries(route).filter((pair): pair is [string, string] => Boolean(pair[1]))
  return `#${new URLSearchParams(given).toString().replaceAll('%2F', '/')}`
}

/** The present view, with some changes. */
export function hrefWith(changes: Route): string {
  return href({ ...currentRoute(), ...changes })
}

/** For typing and choosing, which should not fill the history. */
export function change(changes: Route): void {
  history.replaceState(history.state, '', hrefWith(changes))
  dispatchEvent(new Event(CHANGED))
}

function currentRoute(): Route {
  return Object.fromEntries([...new URLSearchParams(location.hash.slice(1))].filter(([, value]) => value))
}

import type { Policy } from '../../contracts/isolation.ts'
import { offThread } from '../../files/off-thread.ts'
import { isWithin } from '../../files/paths.ts'
import { NO_BOUNDS } from '../installation/index.ts'
import { buildView, isQuickToBuild } from './build.ts'
import { lifetimeOf } from './recent.ts'
import type { View } from './rules.ts'

export type { View } from './rules.ts'

export type ViewPolicy = Pick<Policy, 'hidden' | 'mounts' | 'binds' | 'programs' | 'bounds'>

const threaded = offThread<{ buildView: typeof buildView }>('environments/view/build.ts')
const byHidden = new WeakMap<Policy['hidden'], Map<string, Promise<View>>>()

/** What a box with this policy shows of the host. Boxes share a view until it is due to be built again. */
export function viewOf(policy: ViewPolicy, hasSystem = true): Promise<View> {
  const { hidden, mounts, binds, programs, bounds = NO_BOUNDS } = policy
  const views = byHidden.get(hidden) ?? new Map<string, Promise<View>>()
  byHidden.set(hidden, views)
  const outside = programs.filter((program) => !binds.some(({ host }) => isWithin(program, host)))
  const key = JSON.stringify([outside, mounts, bounds, hasSystem])
  const build = async (): Promise<View> => {
    const grant = { programs: outside, mounts, hidden, bounds, hasSystem }
    const { view, milliseconds } = isQuickToBuild(grant) ? buildView(grant) : await threaded.buildView(grant)
    setTimeout(() => views.delete(key), lifetimeOf(milliseconds)).unref()
    return view
  }
  const view = views.get(key) ?? build()
  views.set(key, view)
  view.catch(() => views.delete(key))
  return view
}

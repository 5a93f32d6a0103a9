import type { Bind } from '../../contracts/isolation.ts'
import { SCORER_FOLDER } from '../../environments/places.ts'
import { ownPath } from '../../input/own-package.ts'

export const PYTHON_START_UP: Bind = { host: ownPath('assets', 'verifier-python'), at: `${SCORER_FOLDER}/python` }

/**
 * Variables that keep a verifier's tools from loading code that the agent left, unless the tests ask for it.
 * `startUp` and `tests` are folders as the verifier sees them, and `own` is the task's PYTHONPATH.
 */
export function toolSettings(startUp: string, tests: string, own: string | undefined): Record<string, string> {
  return {
    PYTHONSAFEPATH: '1',
    PYTHONPATH: [startUp, own].filter(Boolean).join(':'),
    PYTHONDONTWRITEBYTECODE: '1',
    AEC_TESTS_DIR: tests,
    // A repository's own settings can name a program that every `git status` and `git diff` would start.
    GIT_CONFIG_COUNT: '1',
    GIT_CONFIG_KEY_0: 'core.fsmonitor',
    GIT_CONFIG_VALUE_0: 'false',
    // Every `npm test` would look for an update, and a connection that nothing answers puts a 0 in doubt.
    npm_config_update_notifier: 'false',
  }
}

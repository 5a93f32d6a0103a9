import type { Source } from '../contracts/environment.ts'
import type { Box } from '../contracts/isolation.ts'
import type { Grants } from '../contracts/plan.ts'
import type { Scorer } from '../contracts/scorer.ts'
import { SCORER_FOLDER } from '../environments/places.ts'
import { SHELL, shellCommand } from '../environments/shell.ts'
import { digestOf } from '../files/digest.ts'
import { crashOf, runInBox, troublesOf } from './verifier/box.ts'

const DEFAULT_SECONDS = 600
/** How a shell says that it found no such program, or could not start it. */
const NO_PROGRAM = [126, 127]
const NOT_LAID = 125

/** The folders of a `HiddenFiles` source. */
export const HIDDEN = { files: 'files', aside: 'aside' }
const BINDS = Object.values(HIDDEN).map((folder) => ({ folder, at: `${SCORER_FOLDER}/${folder}`, writable: true }))

/**
 * Lays the folder `$1` over the working directory, and runs the rest of its arguments. It runs in the scorer's box, so
 * no link can lead it to the host's files. What is in the way, links included, is moved to `$2`, and closed folders are
 * opened. Afterwards it moves those back, for the environments that cannot restore the work.
 */
const LAY_OVER = `
each() { for name in "$1"/* "$1"/.[!.]* "$1"/..?*; do [ -e "$name" ] || [ -h "$name" ] || continue; "$2" "\${name#"$from"}" || return; done; }
is_folder() { [ -d "$1" ] && [ ! -h "$1" ]; }
open() { [ -r "$1" ] && [ -w "$1" ] && [ -x "$1" ] || chmod u+rwx "$1"; }
lay() {
  if is_folder "$from$1" && is_folder "$to$1"; then open "$to$1" && mkdir "$aside/merged$1" && each "$from$1" lay; return; fi
  if is_folder "$to$1"; then chmod -R u+rwX "$to$1"; fi
  if [ -e "$to$1" ] || [ -h "$to$1" ]; then mkdir -p "$aside/moved\${1%/*}" && mv "$to$1" "$aside/moved$1" || return; fi
  cp -RP "$from$1" "$to$1"
}
lift() {
  if [ -d "$aside/merged$1" ]; then is_folder "$to$1" && each "$from$1" lift; return 0; fi
  rm -rf "$to$1"; mv "$aside/moved$1" "$to$1"; return 0
}
from=$1 aside=$2 to=$PWD; shift 2
open "$to" && mkdir "$aside/merged" && each "$from" lay || exit ${NOT_LAID}
"$@"; status=$?
each "$from" lift 2>/dev/null
exit $status`

export interface CommandSpec {
  command: string
  /** An absolute folder. */
  files?: string
  /** In seconds. */
  timeout?: number
}

export interface HiddenFiles {
  source: Source
  digest: string
}

/** Runs a shell command on the work, with hidden files laid over it. Exit 0 gives the metric `name` 1, and any other 0. */
export function commandScorer(name: string, spec: CommandSpec, hidden: HiddenFiles | null, grants: Grants): Scorer {
  const terms = { seconds: spec.timeout ?? DEFAULT_SECONDS, env: {}, grants, internet: [], user: null }
  return {
    digest: digestOf(['command', name, spec.command, terms.seconds, hidden?.digest]),
    needsHealthCheck: true,
    changesWork: true,
    async score(_work, context) {
      const { environment } = context
      const placed = hidden && (await environment.place({ source: hidden.source, binds: BINDS }))
      const binds = placed?.binds ?? []
      const own = shellCommand(environment.relocate(spec.command))
      const command = (box: Box): string[] =>
        placed ? [SHELL, '-c', LAY_OVER, 'sh', ...binds.map(({ host }) => box.path(host)), ...own] : own
      const tests = (binds[0] ?? environment.workspace).host
      const program = { command, binds, tests, logs: `verifier/${name}.` }
      const end = await runInBox(terms, program, context).finally(placed?.release)
      const isUnlaid = placed && end.code === NOT_LAID
      return {
        ...troublesOf(end, terms),
        // Any other status is the command's verdict, and no sign of trouble.
        exitStatus: NO_PROGRAM.find((status) => status === end.code),
        failure: crashOf(end, terms) ?? (isUnlaid ? `could not lay the files of "${name}" over the work` : undefined),
        metrics: { [name]: end.code === 0 ? 1 : 0 },
        gaveZero: end.code !== 0,
        details: null,
      }
    },
  }
}

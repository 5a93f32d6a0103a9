// Shell commands that run in an image ahead of a box's program, and then become it.
import type { Bind } from '../../../contracts/isolation.ts'
import { threadCap } from '../../linux/start.ts'
import { SCORER_FOLDER } from '../../places.ts'
import type { Container, ContainerPlan } from '../container/container.ts'
import { quote } from '../container/quote.ts'
import type { User } from '../container/users.ts'
import { HOST } from './starters.ts'

/**
 * What a harness has put into the private HOME. All but `.aec` is copied to the user's own, where the task's author
 * expects HOME. A user who has none gets this one.
 */
export const FURNISHED = '/aec/home'
export const AGENT_LOGS = `${SCORER_FOLDER}/agent-logs`
export const IMAGES_TESTS = `${SCORER_FOLDER}/tests`

/** The names that have been put into /etc/hosts by now are the container's own, and not the proxy's to look up. */
const LOCAL_NAMES = `[ -n "$no_proxy" ] && while read -r address names; do
    case $address in '#'*) continue ;; esac
    for name in \${names%%#*}; do case ,$no_proxy, in *,"$name",*) ;; *) no_proxy=$no_proxy,$name NO_PROXY=$no_proxy ;; esac; done
  done </etc/hosts`

/** Gives a user the writable binds. Group 0 is ours, and keeps its access. */
export function lending({ kit }: Container, { uid }: User, binds: Required<Bind>[]): string {
  const places = binds.map(({ at }) => at)
  const chown = quote(...kit.command('chown'), '-hR', `${uid}:0`, ...places)
  return `{ ${chown}; ${quote(...kit.command('chmod'), '-R', 'g=u', ...places)}; } 2>/dev/null; exec "$@"`
}

/** Settles the program into the image. `hostFiles` are those that its command names. */
export function beforeProgram(binds: Bind[], hostFiles: string[], { workdir, resources }: ContainerPlan): string {
  const threads = threadCap(resources)
  const copies = [
    { from: FURNISHED, to: '"$HOME"', how: '-Rf' },
    { from: IMAGES_TESTS, to: '/tests', how: '-Rpn' },
    { from: AGENT_LOGS, to: '/logs/agent', how: '-Rn' },
  ].filter(({ from }) => binds.some(({ at }) => at === from))
  return `{
  ${threads && `ulimit -u ${threads} || ulimit -p ${threads}`}
  echo 1000 >/proc/self/oom_score_adj
  [ -w "$HOME" ] || [ ! -d ${FURNISHED} ] || HOME=${FURNISHED}
  ${copies.map(({ from, to, how }) => `for file in ${from}/* ${from}/.[!.]*; do [ -e "$file" -a "\${file##*/}" != .aec ] && cp ${how} "$file" ${to}; done`).join('\n')}
  ${LOCAL_NAMES}
  cd ${quote(workdir)} || cd /
} 2>/dev/null
command -v "$1" >/dev/null || { echo "the image holds no $1" >&2; exit 127; }
for file in ${quote(...hostFiles)}; do
  [ -r "$file" ] || { echo "the task's user may not read \${file#${HOST}}" >&2; exit 126; }
done
echo started >&4
exec "$@" 4>&- 5<&-`
}

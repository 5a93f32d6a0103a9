// Whole commands on one-line trials, beside a parallel shell loop. Run: npx jiti bench/trials.ts [COUNT...]
import {
  AEC,
  AGENT,
  emptyTests,
  ONE_LINE_TASK,
  oneLineSuite,
  printRace,
  race,
  scratchProject,
  VERIFIER,
  VITEST,
} from './support.ts'

// The same work with none of the guarantees: stage, act, verify, keep the output and the reward, clean up.
const LOOP = `rm -rf kept; mkdir kept; seq "$1" | xargs -P 4 -n 1 sh -c '
  w=$(mktemp -d); cp -r tasks/t/environment/. "$w"; (cd "$w"; sh -c "${AGENT}") < tasks/t/instruction.md
  bash loop-test.sh "$w"; mkdir kept/$0; cp "$w/output.md" "$w/reward.txt" kept/$0; rm -r "$w"'`

for (const count of process.argv.length > 2 ? process.argv.slice(2).map(Number) : [1, 100, 1000]) {
  const suite = oneLineSuite(count)
  const root = scratchProject({
    ...ONE_LINE_TASK,
    'suites/same-user.yaml': { ...suite, isolation: 'development_same_user' },
    'suites/sandbox.yaml': suite,
    'loop.sh': LOOP,
    'loop-test.sh': VERIFIER.replace('/workspace', '$1').replace('/logs/verifier', '$1'),
    ...emptyTests(count),
  })
  const commands = {
    'shell loop': ['sh', 'loop.sh', String(count)],
    'aec run, same-user': [...AEC, 'run', 'same-user'],
    'aec run, sandbox': [...AEC, 'run', 'sandbox'],
    'Vitest, same-user': [...VITEST, '--project', 'aec', 'same-user'],
    'Vitest, sandbox': [...VITEST, '--project', 'aec', 'sandbox'],
    'Vitest, as many empty tests': VITEST,
  }
  printRace(`${count} trials, 4 at once`, await race(commands, root, count > 1000 ? 1 : 3), 'shell loop')
}

// What an image adds to a trial. Run: npx jiti bench/images.ts SMALL_IMAGE LARGE_IMAGE, which podman must have.
import { execa } from 'execa'
import { AEC, ONE_LINE_TASK, oneLineSuite, race, scratchProject } from './support.ts'

const TRIALS = 100
const CONTAINERS = 20
const ROUNDS = 3

const images = process.argv.slice(2)
if (images.length === 0) throw new Error('Name at least one image.')
const places = { host: 'host', ...Object.fromEntries(images.map((image) => [image, { image }])) }
const suites: Record<string, object> = {}
const commands: Record<string, string[]> = {}
for (const [index, [name, environment]] of Object.entries(places).entries()) {
  for (const count of [1, TRIALS + 1]) {
    suites[`suites/s${index}-${count}.yaml`] = { ...oneLineSuite(count), environment, internet: false, min_reward: 1 }
    commands[`${name} ${count}`] = [...AEC, 'run', `s${index}-${count}`, '--concurrency', '1']
  }
}
const createAndRemove = `for _ in $(seq ${CONTAINERS}); do podman rm "$(podman create --pull=never "$0" true)"; done`
commands.podman = ['bash', '-ec', createAndRemove, images[0] as string]

const root = scratchProject({ ...ONE_LINE_TASK, ...suites })
// The first use of an image exports it.
await race(commands, root, 1)
const seconds = await race(commands, root, ROUNDS)
const perTrial = (name: string): number =>
  (((seconds[`${name} ${TRIALS + 1}`] ?? 0) - (seconds[`${name} 1`] ?? 0)) / TRIALS) * 1000
const podman = ((seconds.podman ?? 0) / CONTAINERS) * 1000

console.log(`One more trial, one at a time (median of ${ROUNDS}):`)
console.log(`  in the sandbox: ${perTrial('host').toFixed(1)} ms`)
console.log(`  podman create and rm, with no start: ${podman.toFixed(1)} ms`)
for (const image of images) {
  const { stdout } = await execa('podman', ['image', 'inspect', '--format', '{{.Size}}', image])
  const added = perTrial(image) - perTrial('host')
  const share = `${(added / podman).toFixed(2)} of podman`
  console.log(`  in an image of ${Math.round(Number(stdout) / 1e6)} MB: ${added.toFixed(1)} ms added, ${share}`)
}

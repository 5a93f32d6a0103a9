import { resolve } from 'node:path'
import { type Command, Option } from 'commander'
import { BUILT_IN_WORLDS } from '../worlds/built-in.ts'
import { parseSeed, withExamples } from './options.ts'

export function addWorld(program: Command): void {
  const world = program.command('world').description('replay or play a world, with no agent')
  const replay = world
    .command('replay')
    .description('take the steps of a file, and print every answer and the score as JSON')
    .argument('<file>', "a JSON file with world, profile and steps, such as a trial's logs/world/steps.json")
    .option('--profile <name or file>', "default: the file's own")
    .action(async (file: string, { profile }: { profile?: string }) => {
      const { replayFile } = await import('../worlds/replay.ts')
      console.log(JSON.stringify(await replayFile(resolve(file), profile)))
    })
  withExamples(replay, 'aec world replay steps.json', 'aec world replay steps.json --profile ./wet-year.json')

  const play = world
    .command('play')
    .description('play a world by hand, one line for each action')
    .argument('<world>', `${[...BUILT_IN_WORLDS.keys()].join(', ')}, or the file of your own`)
    .option('--profile <name or file>', "default: the world's first")
    .addOption(new Option('--seed <n>', 'play a generated profile').argParser(parseSeed).conflicts('profile'))
    .option('--save <file>', 'keep your steps, for aec world replay')
    .action(async (name: string, { save, ...start }: { profile?: string; seed?: number; save?: string }) => {
      const { openWorld } = await import('../worlds/open-world.ts')
      const { playByHand } = await import('../worlds/by-hand.ts')
      await playByHand(await openWorld(name, start, process.cwd()), save)
    })
  withExamples(play, 'aec world play dam-seepage --seed 3', 'aec world play ./worlds/tank.ts --save steps.json')
}

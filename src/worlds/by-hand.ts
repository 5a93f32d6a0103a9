import { writeFileSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { isDeepStrictEqual } from 'node:util'
import { stringify } from 'yaml'
import type { JsonObject } from '../contracts/json.ts'
import { ConfigError, messageOf } from '../input/errors.ts'
import type { OpenWorld } from './open-world.ts'

const HELP = `Type an action's name or number, then any arguments as JSON: NAME {"key": "value"}. Or type:
  observe   the whole view        actions   the actions, with their arguments
  end       end your turn         quit      stop, and see the score`
const WORDS = ['observe', 'actions', 'end', 'quit', 'help']

/** Plays a world from stdin, which may be a terminal or a pipe, and prints the score at the end. */
export async function playByHand(world: OpenWorld, saveTo?: string): Promise<void> {
  const save = (): void => {
    try {
      if (saveTo) writeFileSync(saveTo, `${JSON.stringify(world.steps(), null, 2)}\n`)
    } catch (error) {
      throw new ConfigError({ file: saveTo, message: `cannot be written: ${messageOf(error)}` })
    }
  }
  save()
  const names = world.actions.map(({ name }) => name)
  let seen: JsonObject = {}
  const showChanges = (): void => {
    const view = world.observe()
    const changes = Object.entries(view).filter(([key, value]) => !isDeepStrictEqual(value, seen[key]))
    if (changes.length > 0) print(Object.fromEntries(changes))
    seen = view
  }
  /** False once the play is over. */
  const obey = (word: string, rest: string): boolean => {
    const command = names.includes(word) ? null : word
    if (command === 'quit') return false
    if (command === 'help') console.log(HELP)
    else if (command === 'observe') print(world.observe())
    else if (command === 'actions') print(world.actions)
    else if (command === 'end') {
      const { control, continues } = world.endTurn()
      if (control) console.log(control.message)
      if (!continues) return false
      console.log('A new session begins.')
      showChanges()
    } else if (act(world, names[Number(word) - 1] ?? word, rest)) showChanges()
    return world.termination === null
  }

  console.log(`${world.instruction.trim()}\n`)
  showChanges()
  console.log(`${names.map((name, index) => `${String(index + 1).padStart(3)}  ${name}`).join('\n')}\n\n${HELP}\n`)
  const completer = (line: string): [string[], string] => [
    [...names, ...WORDS].filter((word) => word.startsWith(line)),
    line,
  ]
  const lines = createInterface({ input: process.stdin, output: process.stdout, completer })
  lines.on('SIGINT', () => {
    process.exitCode = 130
    lines.close()
  })
  const prompt = (): void => void (process.stdin.isTTY && lines.prompt())
  prompt()
  for await (const line of lines) {
    const [, word, rest = ''] = /^(\S+)\s*(.*)$/.exec(line.trim()) ?? []
    const goesOn = !word || obey(word, rest)
    save()
    if (!goesOn) break
    prompt()
  }
  lines.close()
  const { reward, details } = world.evaluate()
  print({ terminated: world.termination, evaluation: details })
  console.log(`Reward: ${reward}`)
}

function act(world: OpenWorld, name: string, json: string): boolean {
  let args: JsonObject
  try {
    args = json ? JSON.parse(json) : {}
  } catch (error) {
    console.log(`The arguments are not JSON: ${messageOf(error)}`)
    return false
  }
  const { accepted, code, message, result } = world.act(name, args)
  console.log(accepted ? message : `Rejected (${code}): ${message}`)
  if (result) print(result)
  return accepted
}

function print(value: unknown): void {
  console.log(stringify(value, { aliasDuplicateObjects: false, lineWidth: 0 }))
}

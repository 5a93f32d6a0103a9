import { ConfigError } from '../../../input/errors.ts'

export type Variables = Record<string, string | undefined>

const TOKEN = /\$\$|\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)(:?[-+?])?|\}/g

/** Fills in `$NAME`, `${NAME}` and the forms with `-`, `+` and `?`, as Compose does. An unset variable is empty. */
export function interpolate(text: string, variables: Variables): string {
  const tokens = new RegExp(TOKEN)
  const read = (name: string): string | undefined => (Object.hasOwn(variables, name) ? variables[name] : undefined)
  /** Reads up to the end, or to the brace that closes a variable. The parts are only worked out if they are used. */
  const parse = (isNested: boolean): (() => string) => {
    const parts: (() => string)[] = []
    const whole = (): string => parts.map((part) => part()).join('')
    for (;;) {
      const from = tokens.lastIndex
      const match = tokens.exec(text)
      parts.push(() => text.slice(from, match?.index))
      if (!match && isNested) throw new ConfigError(`a "\${" is never closed in ${JSON.stringify(text)}`)
      if (!match || (match[0] === '}' && isNested)) return whole
      const [token, plain, braced, operator = ''] = match
      if (braced) {
        if (!operator && text[tokens.lastIndex] !== '}') throw new ConfigError(`${JSON.stringify(text)} is no variable`)
        const word = parse(true)
        parts.push(() => choose(braced, read(braced), operator, word))
      } else parts.push(() => (plain ? (read(plain) ?? '') : token.slice(-1)))
    }
  }
  return parse(false)()
}

function choose(name: string, value: string | undefined, operator: string, word: () => string): string {
  const isSet = operator.startsWith(':') ? Boolean(value) : value !== undefined
  if (operator.endsWith('+')) return isSet ? word() : ''
  if (isSet) return value ?? ''
  if (operator.endsWith('?')) throw new ConfigError(`it needs the variable ${name}, and none is read from the host`)
  return word()
}

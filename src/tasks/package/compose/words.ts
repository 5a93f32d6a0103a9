const WORD = /(?:[^\s'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+/gs
const QUOTED = /\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*)"/gs

/** Splits a command as Compose does: by a shell's rules for quotes, and with nothing expanded. */
export function splitWords(command: string): string[] {
  const unquote = (_: string, escaped?: string, single?: string, double = ''): string =>
    escaped ?? single ?? double.replace(/\\(.)/gs, '$1')
  return (command.match(WORD) ?? []).map((word) => word.replace(QUOTED, unquote))
}

const CANARY = /^(<!--.*canary.*-->|#.*canary.*)$/i

/** Authors mark an instruction, so that it can be kept out of training data. As in Harbor, the agent does not get the mark. */
export function withoutCanary(instruction: string): string {
  const lines = instruction.split('\n')
  const start = lines.findIndex((line) => !CANARY.test(line.trim()))
  if (start === -1) return ''
  return lines
    .slice(start)
    .join('\n')
    .replace(/^\s*\n/, '')
}

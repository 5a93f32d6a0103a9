const MAX_LINES = 8
const MAX_LINE_LENGTH = 1000
/** The parts of a crash report that say where the program was, and not what went wrong. */
const STACK_PARTS = [
  // A frame of JavaScript or Java. Node's last one may open the list of the error's fields.
  /^[ \t]+(at \S.*|\.\.\. \d+ (more|lines matching).*)\n/gm,
  /^Node\.js v\d.*\n/gm,
  // A frame of Python, with the source lines that are indented below it.
  /^ {2}File ".*", line \d+, in .*\n( {4}.*\n)*/gm,
  /^(Traceback \(most recent call last\)|During handling of the above exception, another exception occurred):\n/gm,
]

/**
 * The end of a program's error output, to quote in a message. Stack frames would crowd out the error that they follow.
 * It takes whole lines only, since a secret that is cut in two could no longer be redacted.
 */
export function excerptOf(output: string): string {
  const lines = output.split('\n').filter((line) => line.trim() && line.length <= MAX_LINE_LENGTH)
  const whole = lines.map((line) => `${line.trimEnd()}\n`).join('')
  const said = STACK_PARTS.reduce((text, part) => text.replace(part, ''), whole)
  return (said || whole).trimEnd().split('\n').slice(-MAX_LINES).join('\n').trim()
}

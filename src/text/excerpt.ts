const MAX_LINES = 8
const MAX_LINE_LENGTH = 1000
/** A frame of a JavaScript or Java stack. Node's last one may open the list of the error's fields. */
const FRAME = /^\s+(at \S.*|\.\.\. \d+ (more|lines matching).*)$/

/**
 * The end of a program's error output, to quote in a message. Stack frames would crowd out the error that they follow.
 * It takes whole lines only, since a secret that is cut in two could no longer be redacted.
 */
export function excerptOf(output: string): string {
  const lines = output.split('\n').filter((line) => line.trim() && line.length <= MAX_LINE_LENGTH)
  const said = lines.filter((line) => !FRAME.test(line) && !/^Node\.js v\d/.test(line))
  return (said.length > 0 ? said : lines).slice(-MAX_LINES).join('\n').trim()
}

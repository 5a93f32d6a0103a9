export const SHELL = '/bin/sh'

/** Runs a command that a suite gives as text: with bash, or with sh in an image that has none. */
export function shellCommand(text: string): string[] {
  return [SHELL, '-c', 'command -v bash >/dev/null && exec bash -c "$0"; exec sh -c "$0"', text]
}

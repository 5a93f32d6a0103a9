/** Prints a command's result: as JSON for a script that asked with --json, or else in words. */
export function print(json: boolean | undefined, data: unknown, text: string): void {
  console.log(json ? JSON.stringify(data, null, 2) : text)
}

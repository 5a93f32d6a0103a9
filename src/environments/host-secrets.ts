/** The host's values of the variables that a suite names. */
export function hostSecrets(names: string[]): Record<string, string> {
  return Object.fromEntries(names.map((name) => [name, process.env[name] ?? '']))
}

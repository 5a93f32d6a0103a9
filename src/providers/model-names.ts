/** A snapshot's date or number, or the word that stands for the newest. */
const SNAPSHOT = /[-@](\d{4}-\d{2}-\d{2}|\d{8}|\d{2}-\d{2}|\d{4}|0\d{2}|latest)$/

/** A model's name without the provider or the folder that a server may put before it. */
export function bareName(model: string): string {
  return model.slice(model.lastIndexOf('/') + 1).toLowerCase()
}

/** True if two names are the same, or one is a snapshot of the other. Two dated snapshots are two models. */
export function isSameModel(a: string, b: string): boolean {
  const [left, right] = [a, b].map((name) => bareName(name).replace(/-latest$/, '')) as [string, string]
  return left === right || left.replace(SNAPSHOT, '') === right || left === right.replace(SNAPSHOT, '')
}

/** True if all these names can stand for one model. */
export function areOneModel(names: string[]): boolean {
  return names.every((a) => names.every((b) => isSameModel(a, b)))
}

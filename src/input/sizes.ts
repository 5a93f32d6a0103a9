const UNITS = 'KMGT'

export const MIB: number = 1024 ** 2
export const GIB: number = 1024 ** 3

/** The bytes in a size that has passed its schema, such as `512M`. Each unit is 1,024 of the one before. */
export function parseSize(text: string): number {
  const unit = /[KMGT]/i.exec(text)?.[0].toUpperCase() ?? ''
  return Math.ceil(Number.parseFloat(text) * 1024 ** (UNITS.indexOf(unit) + 1))
}

export function formatSize(bytes: number): string {
  const power = Math.min(UNITS.length, Math.max(1, Math.floor(Math.log2(bytes) / 10)))
  return `${Number((bytes / 1024 ** power).toFixed(1))}${UNITS[power - 1]}`
}

import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

/** The name and the licence of each package that went into a bundle. */
export function licencesOf(modules) {
  const folders = Object.entries(modules).flatMap(([file, { renderedLength }]) =>
    renderedLength > 0 ? (/^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []) : [],
  )
  const notices = [...new Set(folders)].sort().map((folder) => {
    const read = (name) => readFileSync(join(folder, name), 'utf8').trim()
    const licence = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name))
    return `${JSON.parse(read('package.json')).name}\n\n${read(licence)}`
  })
  return notices.join('\n\n\n')
}

import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

/** The name and the licence of each package that went into a bundle. */
export function licencesOf(modules) {
  const folders = Object.entries(modules).flatMap(([file, { renderedLength }]) =>
    renderedLength > 0 ? (/^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []) : [],
  )
  const notices = [...new Set(folders)].sort().map((folder) => {
    const read = (name) => readFileSync(join(folder, name), 'utf8').trim()
    const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name))
    const { name, version, license } = JSON.parse(read('package.json'))
    return `${name} ${version}\n\n${file ? read(file) : `Its package has no licence file, and names ${license}.`}`
  })
  return notices.join('\n\n\n')
}

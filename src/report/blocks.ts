import { formatTable, printable } from '../text/format.ts'

/** A piece of a report that can be shown in a terminal or as Markdown. All of its text is plain. */
export type Block = { heading: string } | { table: string[][] } | { lines: string[] }

export function asText(blocks: Block[]): string {
  const texts = blocks.map((block) => {
    if ('heading' in block) return `== ${block.heading}`
    return 'table' in block ? formatTable(block.table) : block.lines.join('\n')
  })
  return printable(texts.filter(Boolean).join('\n\n'))
}

export function asMarkdown(blocks: Block[]): string {
  const texts = blocks.map((block) => {
    if ('heading' in block) return `### ${escapeMarkdown(block.heading)}`
    if ('lines' in block) return block.lines.map((line) => `- ${escapeMarkdown(line)}`).join('\n')
    const [header = [], ...rows] = block.table.map((row) => row.map(escapeMarkdown))
    return [header, header.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n')
  })
  return `${texts.filter(Boolean).join('\n\n')}\n`
}

/** No markup, link or mention survives. An underscore inside a word is none of these. */
function escapeMarkdown(text: string): string {
  return printable(text)
    .trim()
    .replace(/\s+/g, ' ')
    .replace(/[<>&]/g, (char) => `&#${char.charCodeAt(0)};`)
    .replace(/[\\`*[\]|~$]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|^[#+-](?= )/gu, '\\$&')
    .replace(/@(?=[a-z])|:(?=\/\/)|www(?=\.)/gi, '$&&#8203;')
}

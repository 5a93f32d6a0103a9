import { parse } from '@babel/parser'
import type { ImportDeclaration, Node, Statement, VariableDeclaration } from '@babel/types'

/** Importing this large CommonJS file would have Node scan it for its exports first. */

/** The key under which a cell gives its last value. It is wrapped, so that a promise is shown and not awaited. */
export const LAST = '__last'
/** The fields in which a statement holds others, in the order of the source. */
const INNER = ['init', 'left', 'block', 'handler', 'finalizer', 'cases', 'consequent', 'alternate', 'body']

/**
 * A cell as a script that gives a promise. Its body becomes an async function, for top-level await, and what it
 * declares at the top level becomes global, so that it lasts and can be declared again. Lines keep their numbers.
 */
export function rewrite(cell: string): string {
  // The semicolon keeps a leading string from being read as a directive.
  const code = `;${cell}`
  const { body } = parse(code, {
    allowAwaitOutsideFunction: true,
    allowReturnOutsideFunction: true,
    allowImportExportEverywhere: true,
  }).program
  const source = ({ start, end }: Node): string => code.slice(start ?? 0, end ?? 0)
  const names: string[] = []
  const functions: string[] = []
  const last = body.findLast(({ type }) => type !== 'EmptyStatement' && type !== 'FunctionDeclaration')

  /** A `var` in a loop or a block belongs to the top level too, so it becomes an assignment to the global. */
  const hoist = (node: Statement): string => {
    let text = ''
    let from = node.start ?? 0
    for (const { declaration, inHead } of varsIn(node)) {
      names.push(...declaration.declarations.flatMap(({ id }) => namesIn(id)))
      const assignments = source(declaration).slice('var'.length)
      text += code.slice(from, declaration.start ?? 0) + (inHead ? assignments : `{0,${assignments}}`)
      from = declaration.end ?? 0
    }
    return text + code.slice(from, node.end ?? 0)
  }

  const replace = (node: Statement): string => {
    if (node.type === 'VariableDeclaration') {
      names.push(...node.declarations.flatMap(({ id }) => namesIn(id)))
      const assignments = node.declarations.map((one) =>
        one.init ? source(one) : node.kind === 'var' ? '0' : `${source(one)} = undefined`,
      )
      return `;(${assignments.join(', ')});`
    }
    if (node.type === 'ClassDeclaration' && node.id) {
      names.push(node.id.name)
      return `;${node.id.name} = ${source(node)};`
    }
    if (node.type === 'FunctionDeclaration' && node.id) {
      names.push(node.id.name)
      functions.push(source(node))
      return ';'
    }
    if (node.type === 'ImportDeclaration') {
      names.push(...node.specifiers.map(({ local }) => local.name))
      return importOf(node, source)
    }
    const isValue = node === last && node.type === 'ExpressionStatement'
    return isValue ? `;return { ${LAST}: (${source(node.expression)}) };` : hoist(node)
  }

  let rewritten = ''
  let end = 0
  for (const node of body) {
    const text = replace(node)
    const lostLines = source(node).split('\n').length - text.split('\n').length
    rewritten += code.slice(end, node.start ?? 0) + text + '\n'.repeat(Math.max(lostLines, 0))
    end = node.end ?? 0
  }
  const declared = names.length > 0 ? `var ${names.join(', ')};` : ''
  return `${declared}(async () => {${rewritten}\n})();\n${functions.join('\n')}`
}

function importOf(node: ImportDeclaration, source: (node: Node) => string): string {
  const attributes = node.attributes?.map(source).join(', ') ?? ''
  const module = `await import(${source(node.source)}, { with: { ${attributes} } })`
  const assignments = node.specifiers.map((specifier) => {
    const { name } = specifier.local
    if (specifier.type === 'ImportNamespaceSpecifier') return `${name} = ${module}`
    return `{ ${specifier.type === 'ImportSpecifier' ? source(specifier.imported) : 'default'}: ${name} } = ${module}`
  })
  return `;(${assignments.join(', ') || module});`
}

/** The `var` declarations that no function encloses, and whether each stands in the head of a loop. */
function varsIn(node: Node, inHead = false): { declaration: VariableDeclaration; inHead: boolean }[] {
  if (node.type === 'VariableDeclaration') return node.kind === 'var' ? [{ declaration: node, inHead }] : []
  if (!/Statement$|^SwitchCase$|^CatchClause$/.test(node.type)) return []
  return INNER.flatMap((key) => {
    const inner: Node[] = [Reflect.get(node, key) ?? []].flat()
    return inner.flatMap((one) => varsIn(one, key === 'init' || key === 'left'))
  })
}

function namesIn(node: Node | null): string[] {
  if (node?.type === 'Identifier') return [node.name]
  if (node?.type === 'ObjectPattern') return node.properties.flatMap(namesIn)
  if (node?.type === 'ArrayPattern') return node.elements.flatMap(namesIn)
  if (node?.type === 'ObjectProperty') return namesIn(node.value)
  if (node?.type === 'AssignmentPattern') return namesIn(node.left)
  return node?.type === 'RestElement' ? namesIn(node.argument) : []
}

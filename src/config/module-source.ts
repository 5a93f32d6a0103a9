import type { Node, ObjectProperty, Program } from '@babel/types'
import type { Fault, Place } from '../contracts/faults.ts'
import { importUserModule, readUserText } from '../input/user-files.ts'
import type { Locate, Source } from './source.ts'

/** Evaluates a TypeScript or JavaScript config. Keys are found in its text as far as they are written out literally. */
export async function readModuleSource(file: string, faults: Fault[]): Promise<Source & { files: string[] }> {
  const { value, files } = await importUserModule(file)
  const parser = await import('@babel/parser')
  const { program } = parser.parse(readUserText(file), {
    sourceType: 'module',
    plugins: ['typescript'],
    errorRecovery: true,
  })
  const root = program.body.find((statement) => statement.type === 'ExportDefaultDeclaration')?.declaration
  const placeOf = (node?: Node | null): Place =>
    node?.loc ? { file, line: node.loc.start.line, column: node.loc.start.column + 1 } : { file }

  for (const property of repeatedKeys(root, program)) {
    faults.push({ ...placeOf(property), message: `the key "${keyOf(property)}" is repeated` })
  }
  const locate: Locate = (path, atKey) => {
    let shown: Node | undefined = root
    let node = literal(root, program)
    for (const [depth, step] of path.entries()) {
      const property = propertiesOf(node).findLast((candidate) => keyOf(candidate) === String(step))
      const child = node?.type === 'ArrayExpression' ? node.elements[Number(step)] : property?.value
      if (!child) break
      shown = property && (atKey || depth < path.length - 1) ? property : child
      node = literal(child, program)
    }
    return placeOf(shown)
  }
  return { value, locate, files }
}

/** Looks through `defineConfig(…)`, `as`, `satisfies` and the names of top-level constants. */
function literal(node: Node | null | undefined, program: Program): Node | undefined {
  if (node?.type === 'CallExpression') return literal(node.arguments[0], program)
  if (node?.type === 'TSAsExpression' || node?.type === 'TSSatisfiesExpression')
    return literal(node.expression, program)
  if (node?.type !== 'Identifier') return node ?? undefined
  const declared = program.body
    .flatMap((statement) => (statement.type === 'VariableDeclaration' ? statement.declarations : []))
    .find(({ id }) => id.type === 'Identifier' && id.name === node.name)
  return literal(declared?.init, program)
}

function repeatedKeys(start: Node | null | undefined, program: Program): ObjectProperty[] {
  const node = literal(start, program)
  if (node?.type === 'ArrayExpression') return node.elements.flatMap((element) => repeatedKeys(element, program))
  const seen = new Set<string | undefined>()
  return propertiesOf(node).flatMap((property) => {
    const key = keyOf(property)
    const repeated = key !== undefined && seen.has(key)
    seen.add(key)
    return [...(repeated ? [property] : []), ...repeatedKeys(property.value, program)]
  })
}

function propertiesOf(node: Node | undefined): ObjectProperty[] {
  return node?.type === 'ObjectExpression' ? node.properties.filter((item) => item.type === 'ObjectProperty') : []
}

function keyOf({ key, computed }: ObjectProperty): string | undefined {
  if (key.type === 'StringLiteral') return key.value
  return key.type === 'Identifier' && !computed ? key.name : undefined
}

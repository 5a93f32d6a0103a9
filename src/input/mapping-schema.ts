/** A mapping that has at least the `required` keys. */
export function mappingOf(required: object, optional: object = {}): object {
  const keys = Object.keys(required)
  return { type: 'object', properties: { ...required, ...optional }, ...(keys.length > 0 && { required: keys }) }
}

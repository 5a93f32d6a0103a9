/** The type of the values that a JSON Schema accepts. The schema must be written `as const`. */
export type FromSchema<Schema> = Schema extends { const: infer Value }
  ? Value
  : Schema extends { enum: readonly (infer Value)[] }
    ? Value
    : Schema extends { anyOf: readonly (infer Choice)[] }
      ? FromSchema<Choice>
      : Schema extends { type: infer Name }
        ? OfType<Name extends readonly (infer One)[] ? One : Name, Schema>
        : unknown

interface Plain {
  string: string
  number: number
  integer: number
  boolean: boolean
  null: null
}

type OfType<Name, Schema> = Name extends keyof Plain
  ? Plain[Name]
  : Name extends 'array'
    ? (Schema extends { items: infer Item } ? FromSchema<Item> : unknown)[]
    : Schema extends { properties: infer Properties }
      ? Fields<Properties, Schema extends { required: readonly (infer Key)[] } ? Key : never>
      : Record<string, Schema extends { additionalProperties: infer Value } ? FromSchema<Value> : unknown>

type Fields<Properties, Required> = Flat<
  { -readonly [Key in keyof Properties as Key extends Required ? Key : never]: FromSchema<Properties[Key]> } & {
    -readonly [Key in keyof Properties as Key extends Required ? never : Key]?: FromSchema<Properties[Key]>
  }
>

/** One object type in place of two, which an editor shows more plainly. */
type Flat<Type> = { [Key in keyof Type]: Type[Key] } & {}

import { flag, share, text, texts } from './schema-parts.ts'

const increase = {
  type: 'string',
  pattern: '^\\d+(\\.\\d+)? ?%$',
  expected: 'a percentage, such as 25%',
} as const

export const gate = {
  type: 'object',
  additionalProperties: false,
  expected: 'a mapping with "baseline" or "control"',
  description: 'One test case that fails if the score has fallen.',
  properties: {
    baseline: { ...text, description: 'The file of stored rewards to compare with. --update-baseline writes it.' },
    control: { ...text, description: 'An agent or a treatment of this suite to compare with instead.' },
    margin: {
      type: 'number',
      exclusiveMinimum: 0,
      exclusiveMaximum: 1,
      expected: 'a number above 0 and below 1',
      description: 'The drop that a pass must rule out. Default: 0.1.',
    },
    alpha: {
      type: 'number',
      minimum: 1e-6,
      exclusiveMaximum: 0.5,
      expected: 'a number from 0.000001 to below 0.5',
      description: 'The chance of a false alarm, and of passing a drop of the margin. Default: 0.05.',
    },
    max_increase: {
      type: 'object',
      additionalProperties: false,
      expected: 'a mapping such as { cost_usd: 25% }',
      description: "The rise in a trial's mean cost, tokens or time that fails the gate.",
      properties: {
        cost_usd: { ...increase, description: 'A share, such as 25%.' },
        tokens: { ...increase, description: 'A share, such as 25%.' },
        time: { ...increase, description: 'A share, such as 50%.' },
      },
    },
    masks: {
      ...texts,
      description:
        'Regular expressions for further text that differs from run to run, and that replay should pass over.',
    },
    max_invalid: { ...share, description: "The share of an arm's trials that may be invalid. Default: 0.1." },
    early_stop: { ...flag, description: 'Whether to stop once the verdict is settled. Default: true.' },
    on_inconclusive: {
      type: 'string',
      enum: ['warn', 'fail'],
      description: 'What to do when noise leaves the verdict open. Default: warn.',
    },
  },
} as const

import type { ServerResponse } from 'node:http'
import type { JsonObject } from '../contracts/json.ts'
import type { Upstream } from './providers.ts'
import { Refusal } from './refusal.ts'
import type { GatewaySettings } from './settings.ts'

const PATH = /^(?:\/v1(?:beta|alpha)?|(?:\/v1)?\/openai(?:\/v1)?)\/models(?:\/(?<id>.+)|\/)?$/

interface Shape {
  one(id: string): JsonObject
  all(models: JsonObject[]): JsonObject
}

const SHAPES: Record<Upstream['api'], Shape> = {
  anthropic: {
    one: (id) => ({ type: 'model', id, display_name: id, created_at: new Date(0).toISOString(), lifecycle: 'active' }),
    all: (data) => ({ data, has_more: false, first_id: data[0]?.id, last_id: data.at(-1)?.id }),
  },
  openai: {
    one: (id) => ({ object: 'model', id, created: 0, owned_by: 'system' }),
    all: (data) => ({ object: 'list', data }),
  },
  google: {
    one: (id) => ({
      name: `models/${id}`,
      displayName: id,
      supportedGenerationMethods: ['generateContent', 'countTokens'],
    }),
    all: (models) => ({ models }),
  },
}

export function isModelList(pathname: string): boolean {
  return PATH.test(pathname)
}

/**
 * Answers a request for the list of models, or for one of them. The provider is not asked: its list would offer
 * models that the trial may not use, and can name the account's own.
 */
export function sendModelList(response: ServerResponse, pathname: string, settings: GatewaySettings): void {
  const shape = SHAPES[settings.upstream.api]
  const allowed = [...new Set([...settings.models, ...settings.sideModels])]
  const id = decodeURIComponent(PATH.exec(pathname)?.groups?.id ?? '')
  if (id && !allowed.includes(id)) throw new Refusal(404, 'that model is not one that this trial may use')
  const body = id ? shape.one(id) : shape.all(allowed.map(shape.one))
  response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(body))
}

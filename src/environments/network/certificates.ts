import { chmodSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { rootCertificates } from 'node:tls'
import type { Bind } from '../../contracts/isolation.ts'
import { look } from '../../files/paths.ts'
import { scratchRoot } from '../scratch.ts'
import type { Routes } from './routes.ts'

const AT = '/aec/certificates.pem'
/** Debian, Red Hat, SUSE, and Alpine or macOS. */
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
]
const VARIABLES = [
  ...['SSL_CERT_FILE', 'NODE_EXTRA_CA_CERTS', 'REQUESTS_CA_BUNDLE', 'CURL_CA_BUNDLE', 'PIP_CERT'],
  ...['GIT_SSL_CAINFO', 'CARGO_HTTP_CAINFO', 'AWS_CA_BUNDLE'],
]
/** Nothing else is copied: a PEM file may hold a private key too. */
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g

const bundles = new Map<string, string>()

/**
 * Lets a box trust the authorities that the host trusts. With `mapsPaths` false, the variables name the host's file.
 * A box that reaches only ports of 127.0.0.1, such as the gateway's, gets none: Node takes long to load them.
 */
export function certificatesFor(routes: Routes, mapsPaths = true): { binds: Bind[]; env: Record<string, string> } {
  if (routes.internet.length === 0 && routes.network.every((entry) => entry.startsWith('127.0.0.1:')))
    return { binds: [], env: {} }
  const host = hostBundle()
  const at = mapsPaths ? AT : host
  return { binds: [{ host, at }], env: Object.fromEntries(VARIABLES.map((name) => [name, at])) }
}

/** The system's authorities and those in the files that the host's variables name, as one file. */
function hostBundle(): string {
  const named = [...new Set(VARIABLES.flatMap((name) => process.env[name] || []))]
  const known = bundles.get(named.join())
  if (known) return known
  const isFile = (file: string): boolean => Boolean(look(file)?.isFile())
  const read = (file: string): string[] => readFileSync(file, 'latin1').match(CERTIFICATE) ?? []
  const system = SYSTEM_BUNDLES.find(isFile)
  const all = new Set([...(system ? read(system) : rootCertificates), ...named.filter(isFile).flatMap(read)])
  const bundle = join(scratchRoot(), `certificates${bundles.size}.pem`)
  writeFileSync(bundle, `${[...all].join('\n')}\n`)
  // An image's other users read it too.
  chmodSync(bundle, 0o644)
  bundles.set(named.join(), bundle)
  return bundle
}

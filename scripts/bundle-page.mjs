// Bundles the page, with its libraries and their licences, into the one file that every report is made from.
import { hash } from 'node:crypto'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { build } from 'rolldown'
import { ownPath } from '../dist/src/input/own-package.js'
import { DATA_SLOT } from '../dist/src/report/page-data.js'
import { licencesOf } from './licences.mjs'

const read = (...path) => readFileSync(join(...path), 'utf8')
const here = ownPath('src/report/page')

const {
  output: [{ code, modules }],
} = await build({
  input: join(here, 'main.tsx'),
  tsconfig: join(here, 'tsconfig.json'),
  platform: 'browser',
  write: false,
  checks: { circularDependency: false },
  output: { format: 'iife', minify: true },
})
if (/<\/script|<!--/i.test(code)) throw new Error('the bundle holds text that would end its script element')

const notices = licencesOf(modules).replace(/-{2,}/g, '-')
const styles = ['base.css', 'parts.css', 'run.css', 'rows.css', 'trial.css', 'evidence.css']
  .map((name) => read(here, name))
  .join('')
// Beside its own script, the page may load only the packs and pictures in the trials' folders.
const policy = `default-src 'none'; script-src 'sha256-${hash('sha256', code, 'base64')}' 'self' file:; style-src 'unsafe-inline'; img-src data: file:; connect-src 'self'; base-uri 'none'; form-action 'none'`

writeFileSync(
  ownPath('dist/page.html'),
  `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>aec report</title>
<link rel="icon" href="data:,">
<style>${styles}</style>
<body>
<noscript>This report needs JavaScript. summary.md, beside it, holds the same figures.</noscript>
<script type="application/json" id="data">${DATA_SLOT}</script>
<script>${code}</script>
<!-- This page holds these libraries.\n\n${notices}\n-->
</html>
`,
)

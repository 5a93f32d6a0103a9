import { render } from 'preact'
import { App } from './app.tsx'

render(<App inline={JSON.parse(document.getElementById('data')?.textContent ?? 'null')} />, document.body)

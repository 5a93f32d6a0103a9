#!/usr/bin/env node
import { CommanderError } from 'commander'
import { ConfigError, messageOf } from '../input/errors.ts'
import { createProgram } from './program.ts'

// A reader that has seen enough, such as `head`, must not end a run.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {})

try {
  await createProgram().parseAsync()
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2
  else {
    console.error(messageOf(error))
    process.exitCode = error instanceof ConfigError ? 2 : 1
  }
}

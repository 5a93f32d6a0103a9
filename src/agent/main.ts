#!/usr/bin/env node
import { KERNEL_FLAG } from './repl/protocol.ts'

// One program serves as the agent and as its REPLs, so a sandbox that follows its imports finds all that it needs.
await (process.argv[2] === KERNEL_FLAG ? import('./repl/kernel.ts') : import('./cli.ts'))

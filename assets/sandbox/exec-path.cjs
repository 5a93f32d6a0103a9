// Preloaded into the host's Node in an image. It starts through a loader there, which it would take for itself.
process.execPath = process.argv[0] = process.argv0
process.execArgv.splice(process.execArgv.indexOf(__filename) - 1, 2)

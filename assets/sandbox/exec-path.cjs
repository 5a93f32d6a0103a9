// Preloaded into the host's Node in an image. It starts through a loader there, which it would take for itself.
process.execPath = process.argv[0] = '/aec/bin/node'
process.execArgv.splice(process.execArgv.indexOf(__filename) - 1, 2)

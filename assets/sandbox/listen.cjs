// Runs for a moment in a new sandbox. It listens on each address given, and hands the sockets to the launcher, which
// serves them from outside: a socket stays in the network namespace where it was made.
const { createServer } = require('node:net')

const addresses = JSON.parse(process.argv[2])
let left = addresses.length
for (const [index, address] of addresses.entries()) {
  const server = createServer().listen(address, () => process.send(index, server, () => --left || process.exit(0)))
  server.on('error', (error) => {
    console.error(error.message)
    process.exit(1)
  })
}

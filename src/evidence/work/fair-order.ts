/**
 * Orders paths so that a limit on their number falls on the most crowded folders: in each folder, every file and
 * subfolder gets one turn before any gets a second. An install of 50,000 files then cannot push out the one beside it.
 */
export function inFairOrder<Item extends { path: string }>(items: Item[], depth = 0): Item[] {
  if (items.length < 2) return items
  const groups = new Map<string, Item[]>()
  const here: Item[] = []
  for (const item of items) {
    const end = item.path.indexOf('/', depth)
    if (end === -1) here.push(item)
    else {
      const folder = item.path.slice(0, end + 1)
      if (!groups.get(folder)?.push(item)) groups.set(folder, [item])
    }
  }
  // A folder's own files share one turn, so that a flood of them cannot push out a subfolder either.
  let queues = [here, ...[...groups].map(([folder, inner]) => inFairOrder(inner, folder.length))]
  const ordered: Item[] = []
  for (let turn = 0; queues.length > 0; turn++) {
    queues = queues.filter((queue) => turn < queue.length)
    for (const queue of queues) ordered.push(queue[turn] as Item)
  }
  return ordered
}

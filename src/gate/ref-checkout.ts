import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { execa } from 'execa'
import { ConfigError } from '../input/errors.ts'

/**
 * Calls `work` with the project's root as it is at a git ref. A config may be a program that reads any file,
 * so the whole tree is written out. The repository, its index and its work tree are left alone.
 */
export async function withCheckout<Value>(
  ref: string,
  root: string,
  work: (root: string) => Promise<Value>,
): Promise<Value> {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'aec-ref-')))
  const env = { GIT_INDEX_FILE: join(scratch, 'index'), GIT_LFS_SKIP_SMUDGE: '1' }
  const git = async (cwd: string, ...args: string[]): Promise<string> => {
    const { failed, stdout, stderr, shortMessage } = await execa('git', args, { cwd, env, reject: false })
    if (!failed) return stdout
    throw new ConfigError(
      `AEC_BASELINE_REF is "${ref}", which git cannot read: ${stderr || shortMessage}\nFetch it first; in GitHub Actions, check out with "fetch-depth: 0".`,
    )
  }
  try {
    const found = await git(root, 'rev-parse', '--show-toplevel', '--show-prefix')
    const [top = root, prefix = ''] = found.split('\n')
    const tree = join(scratch, 'tree')
    await git(top, 'read-tree', await git(top, 'rev-parse', '--verify', '--end-of-options', `${ref}^{commit}`))
    await git(top, 'checkout-index', '--all', `--prefix=${tree}/`)
    // The search for a config ends here.
    writeFileSync(join(scratch, 'package.json'), '{}')
    mkdirSync(join(tree, prefix), { recursive: true })
    for (let folder = join(prefix, '.'); ; folder = dirname(folder)) {
      const [installed, link] = [top, tree].map((base) => join(base, folder, 'node_modules')) as [string, string]
      if (existsSync(installed)) {
        rmSync(link, { recursive: true, force: true })
        symlinkSync(installed, link)
      }
      if (folder === '.') break
    }
    return await work(join(tree, prefix, '.'))
  } finally {
    rmSync(scratch, { recursive: true, force: true })
  }
}

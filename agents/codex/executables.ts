import { existsSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { listFolder, readCached, writeJson } from '../../host/system/files.ts';
import { cachePath } from '../../host/system/paths.ts';
import { withScratch, type Sandbox } from '../../host/system/sandbox/folders.ts';
import { Executables, type Client } from '../shared/executables.ts';
import { askCodex } from './app-server.ts';
import { inOwnFolder } from './folders.ts';

const npmPackage = '@openai/codex';

export const executables = new Executables({
  agent: 'codex',
  npmPackage,
  filesOf: packageOf,
  entry: join('bin', 'codex'),
  howToKeep: (version) =>
    `To get an old one now, install ${npmPackage}@${version} and run \`calibrate prepare\` on an experiment that uses it.`,
});

/** The folder with Codex's programs. Undefined for a wrapper other than npm's own. */
function packageOf(path: string): string | undefined {
  const real = realpathSync(path);
  const folder = real.endsWith(join(npmPackage, 'bin', 'codex.js'))
    ? behindNpmWrapper(real)
    : dirname(dirname(real));
  return folder && existsSync(join(folder, 'codex-package.json')) ? folder : undefined;
}

function behindNpmWrapper(script: string): string | undefined {
  const vendors = createRequire(script)
    .resolve.paths(npmPackage)
    ?.map((modules) => join(modules, `${npmPackage}-${process.platform}-${process.arch}`, 'vendor'));
  return vendors?.flatMap((vendor) =>
    listFolder(vendor).map((target) => realpathSync(join(vendor, target))),
  )[0];
}

const Installed = z.object({ paths: z.array(z.string()) });

/** What a sandbox must show for Codex to start a command in it. Behind a wrapper, only Codex knows where that is. */
export async function installedAt(client: Client, sandbox: Sandbox): Promise<string[]> {
  const folder = packageOf(client.path);
  if (folder) return [folder];
  const cache = cachePath('proofs', client.build, 'installed.json');
  const known = readCached(cache, Installed)?.paths;
  if (known?.every((path) => existsSync(path))) return known;
  const paths = await withScratch(sandbox, (scratch) =>
    askCodex(inOwnFolder(client, scratch, scratch, {}), async (server) => {
      // It puts a link to itself on the PATH of every command.
      const request = {
        command: ['/bin/sh', '-c', 'command -v apply_patch'],
        sandboxPolicy: { type: 'dangerFullAccess' },
      };
      const { stdout } = await server.call(
        'command/exec',
        request,
        z.object({ stdout: z.string().trim().min(1) }),
      );
      return [packageOf(stdout) ?? dirname(realpathSync(stdout))];
    }),
  );
  writeJson(cache, { paths });
  return paths;
}

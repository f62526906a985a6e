// Builds dist/ when a source has changed. The command is bundled because loading hundreds of small
// modules would take most of the time that `decide` and `stop-gate` are allowed.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { globSync } from 'tinyglobby';

const STAMP = 'dist/sources.sha256';
const SOURCES = ['{core,host,workflows,activities,worker,client,scripts}/**', 'package.json'];
const BUNDLED = new Set([
  'zod',
  'commander',
  'execa',
  'yaml',
  'jstat',
  'mdast-util-from-markdown',
  'mdast-util-gfm',
  'micromark-extension-gfm',
]);

const hash = createHash('sha256');
for (const file of globSync(SOURCES).sort()) hash.update(file).update(readFileSync(file));
const stamp = hash.digest('hex');

if (!existsSync(STAMP) || readFileSync(STAMP, 'utf8') !== stamp) {
  rmSync('dist', { recursive: true, force: true });
  await Promise.all([buildCommand(), buildWorkflows()]);
  writeFileSync(STAMP, stamp);
}

async function buildCommand() {
  const { build } = await import('esbuild');
  const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
  await build({
    entryPoints: { main: 'client/main.ts', indexer: 'host/audit/indexer.ts' },
    outdir: 'dist',
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    external: Object.keys(dependencies).filter((name) => !BUNDLED.has(name)),
    // Bundled CommonJS packages still call require() for Node's own modules.
    banner: {
      js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
    },
  });
}

async function buildWorkflows() {
  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  const { code } = await bundleWorkflowCode({
    workflowsPath: resolve('workflows/index.ts'),
    logger: new DefaultLogger('ERROR'),
  });
  // The source map is most of the bundle. Each worker would parse it, and it would put local paths into histories.
  const emptyMap = JSON.stringify({
    version: 3,
    file: '/workflows.js',
    sources: [],
    names: [],
    mappings: '',
  });
  writeFileSync('dist/workflows.js', code.slice(0, code.lastIndexOf('base64,')) + `base64,${btoa(emptyMap)}`);
}

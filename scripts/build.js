// Builds dist/ when a source has changed. The command is bundled because loading hundreds of small
// modules would take most of the time that `decide` and `stop-gate` are allowed.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { globSync } from 'tinyglobby';

const STAMP = 'dist/sources.sha256';
const SOURCES = ['{core,host,features,workflows,activities,worker,client,scripts}/**', 'package.json'];
/** These load files of their own, or are large and seldom needed. */
const EXTERNAL = [
  '@anthropic-ai/sandbox-runtime',
  '@ast-grep/*',
  '@clack/prompts',
  '@observablehq/plot',
  'fs-native-extensions',
  'jsonc-parser',
  'linkedom',
];

/**
 * Loads the Temporal SDK by `require`, as its packages load each other. On Node 20, importing one that
 * another had required at times left its named exports undefined.
 */
const requireTemporal = {
  name: 'require-temporal',
  setup(build) {
    build.onResolve({ filter: /^@temporalio\// }, ({ path, namespace, importer }) => {
      // It is bundled, so that users are spared the second copy of the SDK that it would install.
      if (`${path} ${importer}`.includes('@temporalio/envconfig')) return undefined;
      return namespace === 'required' ? { path, external: true } : { path, namespace: 'required' };
    });
    build.onLoad({ filter: /./, namespace: 'required' }, ({ path }) => ({
      contents: `module.exports = require(${JSON.stringify(path)});`,
    }));
  },
};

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

  await build({
    entryPoints: { main: 'client/main.ts', indexer: 'host/claude/transcripts/indexer.ts' },
    outdir: 'dist',
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    external: EXTERNAL,
    plugins: [requireTemporal],
    // Bundled CommonJS packages still call require(), and write-file-atomic salts its names with __filename.
    banner: {
      js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url), __filename = import.meta.url;",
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

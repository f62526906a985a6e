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
  'memfs',
  'source-map',
  'unionfs',
  'webpack',
];

/** Where the Temporal SDK looks for a file beside its own source, and where that file is once the SDK is bundled. */
const SDK_PATHS = {
  "require.resolve('./workflow-worker-thread')": "require.resolve('./workflow-thread.js')",
  // Needed only to bundle workflows, which is done here and never by the command.
  "require.resolve('./workflow-log-interceptor')": "'workflow-log-interceptor'",
};

/** The SDK is some 500 files, and loading them one by one took a sixth of a quick run. */
const bundleTemporal = {
  name: 'bundle-temporal',
  setup(build) {
    // This one file loads the native library for the platform, which stays in its package.
    build.onResolve({ filter: /^\.\/common$/ }, ({ resolveDir }) =>
      resolveDir.endsWith('core-bridge')
        ? { path: '@temporalio/core-bridge/common.js', external: true }
        : undefined,
    );
    build.onLoad({ filter: /@temporalio.*\/(threaded-vm|worker)\.js$/ }, ({ path }) => ({
      contents: Object.entries(SDK_PATHS).reduce(
        (code, [from, to]) => code.replace(from, to),
        readFileSync(path, 'utf8'),
      ),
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
    entryPoints: {
      main: 'client/main.ts',
      indexer: 'host/claude/transcripts/indexer.ts',
      'workflow-thread': 'node_modules/@temporalio/worker/lib/workflow/workflow-worker-thread.js',
    },
    outdir: 'dist',
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    external: EXTERNAL,
    plugins: [bundleTemporal],
    minifyWhitespace: true,
    logOverride: { 'require-resolve-not-external': 'silent' },
    // Bundled CommonJS packages still call require(), and some name their own path without reading from it.
    banner: {
      js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url), __filename = import.meta.url, __dirname = '';",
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

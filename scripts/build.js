// Builds dist/ when a source has changed. The command is bundled because loading hundreds of small
// modules would take most of the time that `decide` and `stop-gate` are allowed.
import { createHash } from 'node:crypto';
import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { globSync } from 'tinyglobby';
import { bytecodePath, compile } from './load.js';

const STAMP = 'dist/sources.sha256';
const SOURCES = ['{core,host,features,workflows,activities,worker,client,scripts}/**', 'package*.json'];

const hash = createHash('sha256').update(bytecodePath(''));
for (const file of globSync(SOURCES).sort()) hash.update(file).update(readFileSync(file));
const stamp = hash.digest('hex');

if (!existsSync(STAMP) || readFileSync(STAMP, 'utf8') !== stamp) {
  rmSync('dist', { recursive: true, force: true });
  mkdirSync('dist');
  copyFileSync('scripts/load.js', 'dist/load.js');
  await Promise.all([
    buildCommand({ main: 'client/main.ts', indexer: 'host/claude/transcripts/indexer.ts' }),
    buildCommand(
      { 'workflow-thread': 'node_modules/@temporalio/worker/lib/workflow/workflow-worker-thread.js' },
      // The thread talks to no server, and names gRPC only for the metadata of an error.
      { '@grpc/grpc-js': './node_modules/@grpc/grpc-js/build/src/metadata.js' },
    ),
    buildWorkflows(),
  ]);
  (await import('./packages.js')).requireEveryEdit();
  storeBytecode(globSync('dist/*.cjs'));
  writeFileSync(STAMP, stamp);
}

/** esbuild splits only ES modules, and V8 takes bytecode only for scripts, so each chunk is converted afterwards. */
async function buildCommand(entryPoints, alias = {}) {
  const { build, transform } = await import('esbuild');
  const { EXTERNAL, editPackages, PROTOS, protosUsedBy } = await import('./packages.js');
  const { outputFiles, metafile } = await build({
    entryPoints,
    outdir: 'dist',
    outExtension: { '.js': '.cjs' },
    write: false,
    metafile: true,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    external: EXTERNAL,
    alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js', ...alias },
    plugins: [editPackages],
    minifyWhitespace: true,
    logOverride: { 'require-resolve-not-external': 'silent' },
  });
  const protos = JSON.stringify(protosUsedBy(Object.keys(metafile.inputs)));

  await Promise.all(
    outputFiles.map(async ({ path, text }) => {
      const { code } = await transform(text, {
        format: 'cjs',
        supported: { 'dynamic-import': false },
        // Some bundled packages name their own path without reading from it.
        define: { 'import.meta.url': '__filename', __dirname: '""', [PROTOS]: protos },
        minifyWhitespace: true,
      });
      writeFileSync(path, `(function (module, require, __filename) {'use strict';${code}})`);
    }),
  );
  for (const name of Object.keys(entryPoints))
    writeFileSync(
      `dist/${name}.js`,
      `import { load } from './load.js';\nawait load('./${name}.cjs').default;\n`,
    );
}

/** V8 compiles a function at its first call unless told otherwise, and refuses bytecode stored under other flags. */
function storeBytecode(paths) {
  setFlagsFromString('--no-lazy');
  const scripts = paths.map((path) => [path, compile(path)]);
  setFlagsFromString('--lazy');
  for (const [path, script] of scripts) writeFileSync(bytecodePath(path), script.createCachedData());
}

async function buildWorkflows() {
  const { transform } = await import('esbuild');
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
  const sdkVersion = code.slice(0, code.indexOf('\n'));
  const { code: short } = await transform(code, { minifyWhitespace: true, legalComments: 'none' });
  writeFileSync(
    'dist/workflows.js',
    `${sdkVersion}\n${short}\n//# sourceMappingURL=data:application/json;charset=utf-8;base64,${btoa(emptyMap)}`,
  );
}

// Builds dist/ when a source has changed: our own code, and the workflows' bundle. Libraries stay where npm put them.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { globSync } from 'tinyglobby';

/** A running worker reads it to learn that its code has been replaced. */
const STAMP = 'sources.sha256';
const SOURCES = [
  '{core,agents,host,features,workflows,activities,worker,client,scripts}/**',
  'package*.json',
];

const hash = createHash('sha256');
for (const file of globSync(SOURCES).sort()) hash.update(file).update(readFileSync(file));
const stamp = hash.digest('hex');

if (!existsSync(join('dist', STAMP)) || readFileSync(join('dist', STAMP), 'utf8') !== stamp) {
  // A build that fails leaves the last one as it was, and one that succeeds takes its place whole.
  const work = `dist-${process.pid}`;
  const next = join(work, 'next');
  mkdirSync(next, { recursive: true });
  try {
    const [workflows] = await Promise.all([bundleWorkflows(), compile(next)]);
    writeFileSync(join(next, 'workflows.js'), workflows);
    writeFileSync(join(next, STAMP), stamp);
    if (existsSync('dist')) renameSync('dist', join(work, 'last'));
    renameSync(next, 'dist');
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
}

/** Each piece that is imported lazily is named by its content, so a process can never load a piece of another build. */
async function compile(outdir) {
  const { build } = await import('esbuild');
  await build({
    entryPoints: { main: 'client/main.ts', indexer: 'agents/claude/transcripts/indexer.ts' },
    outdir,
    bundle: true,
    packages: 'external',
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
  });
}

async function bundleWorkflows() {
  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  const { code } = await bundleWorkflowCode({
    workflowsPath: resolve('workflows/index.ts'),
    logger: new DefaultLogger('ERROR'),
  });
  // The SDK insists on a source map. The real one would put this machine's paths into the package and into histories.
  const map = { version: 3, file: '/workflows.js', sources: [], names: [], mappings: '' };
  const start = code.lastIndexOf('base64,') + 'base64,'.length;
  return code.slice(0, start) + btoa(JSON.stringify(map));
}

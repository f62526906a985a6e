// How long a trial's workspace takes to set up, beside a plain copy of the same checkout.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { MEGABYTE } from '../host/system/files.ts';
import { openSandbox, withScratch } from '../host/system/sandbox/folders.ts';
import { findTasks } from '../host/tasks/find.ts';
import { freezeTask, openFrozenTask } from '../host/tasks/frozen.ts';
import { writeFiles } from '../test/support/folders.ts';
import { commit, git } from '../test/support/repositories.ts';

const ROUNDS = 5;
const PACKAGES = 600;
const FILES_PER_PACKAGE = 50;
const DEPENDENCY_BYTES = 300 * MEGABYTE;

const root = realpathSync(mkdtempSync(join(tmpdir(), 'bench-')));

function makeProject(files: number): string {
  const dir = join(root, `project-${files}`);
  const module = (index: number) => `export const value${index} = ${index};\n`.repeat(150);
  for (let index = 0; index < files; index++)
    writeFiles(dir, { [`src/${index % (files / 20)}/${index}.mjs`]: module(index) });
  git(dir, 'init', '--quiet');
  git(dir, 'config', 'gc.auto', '0');
  const head = commit(dir, {
    '.gitignore': 'node_modules\n',
    'one.cjs': 'exports.one = 1;\n',
    'one.test.cjs':
      "require('node:test')('one', () => require('assert').equal(require('./one.cjs').one, 1));\n",
  });
  git(dir, 'gc', '--quiet');
  const filler = Buffer.alloc(DEPENDENCY_BYTES / PACKAGES / FILES_PER_PACKAGE, ' ');
  for (let index = 0; index < PACKAGES; index++) {
    const folder = join(dir, 'node_modules', `package-${index}`);
    mkdirSync(folder, { recursive: true });
    for (let file = 0; file < FILES_PER_PACKAGE; file++) writeFileSync(join(folder, `${file}.js`), filler);
  }
  return writeFiles(dir, {
    'tasks/one/task.yaml': `{ format: 1, prompt: Mend it, commit: "${head}", runner: node-test, tests: [one.test.cjs],
      editable: [one.cjs], breaks: [{ file: one.cjs, from: "1", to: "2", fails: [one] }] }`,
  });
}

async function seconds(work: () => unknown): Promise<number> {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

const median = (values: number[]) => values.sort((a, b) => a - b)[Math.floor(values.length / 2)] ?? NaN;

/** Opening the snapshot is timed too, because each trial does it afresh. */
async function measure(entry: string, projectDir: string, withGrading: boolean): Promise<number> {
  const sandbox = await openSandbox(projectDir);
  const run = mkdtempSync(join(root, 'run-'));
  const open = () => openFrozenTask(join(run, 'task'), join(run, 'fixture'), sandbox);
  for (const task of await findTasks([entry], projectDir)) await freezeTask(task, join(run, 'task'), sandbox);
  await (await open()).prove();
  const trial = async (scratch: string) => {
    const task = await open();
    const { dir } = await task.createWorkspace(scratch);
    if (!withGrading) return;
    await task.captureEdits(dir, join(scratch, 'edits'));
    await task.grade(join(scratch, 'edits'));
  };
  const times: number[] = [];
  while (times.length < ROUNDS)
    times.push(await withScratch(sandbox, (scratch) => seconds(() => trial(scratch))));
  return median(times);
}

try {
  const failing = await measure('invoice', mkdtempSync(join(root, 'empty-')), true);
  console.log(`invoice: workspace, capture and grade of a failing trial ${failing.toFixed(2)} s`);
  const times: number[] = [];
  for (const files of [5000, 50_000]) {
    const dir = makeProject(files);
    const ours = await measure('tasks/one', dir, false);
    const copy = await seconds(() => execaSync('cp', ['-R', dir, join(root, 'copy')]));
    for (const folder of [dir, join(root, 'copy')]) rmSync(folder, { recursive: true });
    times.push(ours);
    console.log(
      `${files} files, 300 MB of dependencies: workspace ${ours.toFixed(2)} s, cp -R ${copy.toFixed(2)} s`,
    );
  }
  console.log(`Ten times the files cost ${((times[1] ?? NaN) / (times[0] ?? NaN)).toFixed(1)} times as much`);
  const peak = Math.round(process.resourceUsage().maxRSS / 1024);
  console.log(`Medians of ${ROUNDS}; peak memory ${peak} MB; load average ${loadavg()[0]?.toFixed(1)}`);
} finally {
  rmSync(root, { recursive: true, force: true });
}

import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Worker } from '@temporalio/worker';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { PACKAGE_DIR } from '../../host/system/paths.ts';
import { installRuntime } from '../../worker/runtime.ts';
import * as workflows from '../../workflows/index.ts';

const files = globSync('test/workflows/samples/*/*.json', { cwd: PACKAGE_DIR, absolute: true });

test('every workflow has a recorded history', () => {
  expect(new Set(files.map((file) => basename(file).split('-')[0]))).toEqual(new Set(Object.keys(workflows)));
});

test("today's workflows replay the histories of every release, so no run in flight is stranded", async () => {
  installRuntime();
  const workflowBundle = { codePath: join(PACKAGE_DIR, 'dist', 'workflows.js') };
  const histories = files.map((file) => JSON.parse(readFileSync(file, 'utf8')));
  const errors: unknown[] = [];
  for await (const { error } of Worker.runReplayHistories({ workflowBundle }, histories)) errors.push(error);
  expect(errors).toEqual(files.map(() => undefined));
});

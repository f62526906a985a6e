import { basename } from 'node:path';
import { expect, it } from 'vitest';
import { openSandbox } from '../../../host/system/sandbox/folders.ts';
import { taskFoldersIn } from '../../../host/tasks/definition.ts';
import { BUILT_IN_TASKS_DIR, loadTask } from '../../../host/tasks/find.ts';
import { checkTask } from '../../../host/tasks/proof.ts';
import { makeFolder } from '../../support/folders.ts';

it.each(taskFoldersIn(BUILT_IN_TASKS_DIR).map((dir) => [basename(dir), dir]))(
  'the built-in task %s is sound',
  async (_, dir) => {
    const { graded } = await loadTask(dir);
    const findings = await checkTask(dir, await openSandbox(makeFolder()));
    expect(Boolean(findings?.failing.length)).toBe(graded);
  },
);

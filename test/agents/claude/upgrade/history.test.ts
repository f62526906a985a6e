import { expect, test } from 'vitest';
import { executables } from '../../../../agents/claude/executables.ts';
import { observeClient } from '../../../../agents/claude/upgrade/history.ts';
import { openSandbox } from '../../../../host/system/sandbox/folders.ts';
import { makeFolder } from '../../../support/folders.ts';
import { CURRENT_CLIENT } from '../../../support/user.ts';

test('one client gives the same snapshot from two projects', async () => {
  const client = await executables.identify(CURRENT_CLIENT);
  const observe = async () => observeClient(client, 'default', await openSandbox(makeFolder()));
  const first = await observe();
  expect(first.context).toContain('working directory: <path>');
  expect(await observe()).toEqual(first);
});

import { expect, test } from 'vitest';
import { identifyClient } from '../../../host/claude/locate.ts';
import { openSite } from '../../../host/site.ts';
import { observeClient } from '../../../host/upgrade/observe.ts';
import { makeFolder } from '../../support/folders.ts';
import { CURRENT_CLIENT } from '../../support/user.ts';

test('one client gives the same snapshot from two projects', async () => {
  const client = await identifyClient(CURRENT_CLIENT);
  const observe = async () => observeClient(client, 'default', await openSite(makeFolder()));
  const first = await observe();
  expect(first.context).toContain('working directory: <path>');
  expect(await observe()).toEqual(first);
});

import { join } from 'node:path';
import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { writeFiles } from '../support/folders.ts';
import { createMachine } from '../support/machine.ts';
import { git, makeShop } from '../support/repositories.ts';
import { attestation, CURRENT_CLIENT, seedUsage } from '../support/user.ts';

const OFFERS = 'Customers should be able to take a percentage off their total, rounded in our favour.';
const QUOTING =
  'Shipping should be free at fifty exactly, so write `if total >= 50: return total - total * percent // 100`.';

test('--write-requests asks first, keeps every guard, checks what is written and pays once', async () => {
  const shop = makeShop();
  git(shop, 'reset', '--quiet', '--hard', 'HEAD^');
  const name = `commit-${git(shop, 'rev-parse', 'HEAD').slice(0, 10)}`;
  const machine = await createMachine({
    client: CURRENT_CLIENT,
    script: () => ({ text: `${OFFERS}\n\n${QUOTING}` }),
  });
  const calibrate = (...args: string[]) => machine.calibrate('-C', shop, 'tasks', ...args);
  const mine = (...flags: string[]) => calibrate('mine', '--write-requests', '--count', '2', ...flags);

  expect((await mine('--yes')).stderr).toContain('calibrate attest');
  writeFiles(shop, { 'access-attestation.json': attestation() });
  expect(await mine()).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/up to 2 commits.*--yes/),
  });
  seedUsage(machine, 95);
  expect(await mine('--yes')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('past the reserve'),
  });
  expect(machine.sessions()).toEqual([]);

  seedUsage(machine, 5);
  expect(await mine('--yes')).toMatchObject({
    exitCode: 0,
    stderr: expect.stringMatching(/wrote 2 requests/),
  });
  expect(JSON.stringify(machine.api.requests)).toContain('+def discounted');
  const shown = JSON.parse((await calibrate('show', name, '--json')).stdout);
  expect(shown).toMatchObject({ prompt_kind: 'model-written', hidden_tests: ['tests/test_shop.py'] });
  expect(shown.prompt).toContain(OFFERS);
  expect(shown.prompt).not.toContain('percent //');

  rmSync(join(shop, 'tasks', name), { recursive: true });
  expect((await mine('--yes')).stdout).toContain(name);
  expect(machine.sessions()).toHaveLength(2);

  seedUsage(machine, 5, { credits: true });
  expect(await mine('--yes')).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/credits/) });
  expect(await calibrate('shell', name, '--run', 'ls src/shop; exit 3')).toMatchObject({
    exitCode: 3,
    stdout: '__init__.py\nprices.py\nstock.py',
  });
});

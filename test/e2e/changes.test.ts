import { expect, test } from 'vitest';
import { createMachine } from '../support/machine.ts';
import { PREVIOUS_CLIENT, PREVIOUS_CLIENT_VERSION } from '../support/previous-client.ts';
import { CURRENT_CLIENT } from '../support/user.ts';

test('rehearsals before and after a real upgrade show what it changed', async () => {
  const machine = await createMachine({ client: PREVIOUS_CLIENT });
  expect((await machine.calibrate('changes')).stdout).toContain('no earlier one is known');

  machine.installClient(CURRENT_CLIENT);
  const rehearsal = await machine.calibrate('run', '--rehearse');
  expect(rehearsal.stderr).toContain(`Client ${PREVIOUS_CLIENT_VERSION} to `);

  const { changes } = JSON.parse((await machine.calibrate('changes', '--json')).stdout);
  expect(changes.defaults.slice(0, 2)).toMatchObject([
    { after: { asked: 'claude-fable-5-1', effort: 'high' }, changed: false },
    { before: { asked: 'fable', model: 'claude-fable-5-1', effort: 'high' }, after: { effort: 'medium' } },
  ]);
  expect(changes.system_prompt.diff).toMatch(/^-.+\n\+.+/m);
  expect(changes.tools.changed.map(({ name }: { name: string }) => name)).toEqual(['Bash', 'Read']);
  expect(JSON.stringify(changes)).not.toContain(machine.root);
  expect(machine.sessions()).toEqual([]);

  const unknown = await machine.calibrate('changes', '--from', '1.0.0');
  expect([unknown.exitCode, unknown.stderr]).toEqual([2, expect.stringContaining(PREVIOUS_CLIENT_VERSION)]);
});

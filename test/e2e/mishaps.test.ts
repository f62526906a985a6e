import { existsSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { REAL_IN_TRIALS } from '../support/light-client.ts';
import { createMachine, until } from '../support/machine.ts';
import { effortOf, planHeaders, repairs } from '../support/scripts.ts';

test('one run lives through a moved attestation, a renamed project and a reserve that a second command lifts', async () => {
  const machine = await createMachine({ client: REAL_IN_TRIALS });
  const { projectDir, root } = machine;
  const [attestation, moved] = [join(projectDir, 'access-attestation.json'), join(root, 'renamed')];
  const nearlyFull = planHeaders({
    status: 'allowed',
    '5h-utilization': 0.9,
    '5h-reset': Math.round(Date.now() / 1000) + 3600,
  });
  machine.setScript(async (request) => {
    if (request.index === 0 && effortOf(request) === 'high') renameSync(attestation, join(root, 'away'));
    if (request.index === 1 && effortOf(request) === 'medium') renameSync(projectDir, moved);
    return { ...(await repairs(request)), headers: nearlyFull };
  });

  expect(await machine.calibrate('run')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/PARKED: .*access-attestation.json is missing/),
  });
  renameSync(join(root, 'away'), attestation);

  const owner = machine.calibrate('run');
  await until(() => machine.runs()[0]?.status().state === 'waiting');
  const attached = machine.calibrate('run', '--reserve', '95');
  for (const command of [await owner, await attached])
    expect(command).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('in its new place') });
  expect(existsSync(projectDir)).toBe(false);

  renameSync(moved, projectDir);
  expect((await machine.calibrate('run')).stdout).toContain('DECISION: USE_MEDIUM');
  expect(machine.sessions()).toEqual(['high', 'medium']);
  expect(readFileSync(machine.runs()[0]!.path('control.jsonl'), 'utf8')).toContain('"reserve_percent":95');
});

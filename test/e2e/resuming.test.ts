import { mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { LIGHT_CLIENT } from '../support/light-client.ts';
import { createMachine, until } from '../support/machine.ts';
import { atMedium, CHECK, repairs, silence } from '../support/scripts.ts';

test('a paused run keeps its paid trial when the project folder is moved', async () => {
  const machine = await createMachine({ client: LIGHT_CLIENT, script: atMedium(silence) });
  const paused = machine.calibrate('run');
  await until(() => machine.sessions().length === 2);
  paused.kill('SIGINT');
  await paused;

  const moved = join(machine.root, 'moved');
  machine.setScript(repairs);
  renameSync(machine.projectDir, moved);
  mkdirSync(machine.projectDir); // Commands are started from there.
  const { stdout, stderr } = await machine.calibrate('-C', moved, 'run');
  expect(stdout, stderr).toContain('DECISION: USE_MEDIUM');
  expect(machine.sessions()).toEqual(['high', 'medium', 'medium']);
});

test('no client starts once a crashed attempt has been charged the whole cap', async () => {
  const experiment = `baseline: { name: high, effort: high }
candidates: [{ name: medium, effort: medium }]
tasks: [invoice]
limits: { max_cost_usd: 5 }`;
  const machine = await createMachine({
    client: LIGHT_CLIENT,
    files: { 'experiments/quick.yaml': experiment },
    script: ({ index }) => (index === 0 ? { tools: [CHECK] } : silence()),
  });
  const killed = machine.start(['run']);
  await until(() => machine.api.requests.length === 2 && machine.read(stream()).includes('tool_result'));
  killed.kill('SIGKILL');
  await killed;

  expect(await machine.calibrate('run')).toMatchObject({
    exitCode: 3,
    stderr: expect.stringContaining("the run's cap of $5.00"),
  });
  expect(machine.sessions()).toEqual(['high']);

  function stream(): string {
    return `results/${machine.runs()[0]?.id}/raw/default_high.stream.jsonl`;
  }
});

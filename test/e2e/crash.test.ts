import { expect, test } from 'vitest';
import { playRound, type Mode, type Victim } from '../support/crashes.ts';
import { LIGHT_CLIENT } from '../support/light-client.ts';
import { createMachine } from '../support/machine.ts';

// The benchmark kills at random moments. Here they are counted in requests, so that each kill lands in a trial.
test.each<[Mode, Victim, Victim, boolean]>([
  ['alone', 'server', 'command', true],
  ['asked', 'command', 'worker', false],
])('a run (%s) survives kills of the %s and the %s', async (mode, first, second, mediumRepairs) => {
  const machine = await createMachine({ client: LIGHT_CLIENT, embedded: true });
  const kills = [
    { victim: first, afterRequests: 2, afterMs: 0 },
    { victim: second, afterRequests: 3, afterMs: 0 },
  ];
  expect(await playRound(machine, { mode, mediumRepairs, kills })).toMatchObject({
    killed: [first, second],
    faults: [],
    gaveUp: [],
  });
});

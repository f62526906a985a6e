import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { shellQuote } from '../../core/text.ts';
import manifest from '../../package.json' with { type: 'json' };
import { writeFiles } from '../support/folders.ts';
import { createMachine } from '../support/machine.ts';
import { PREVIOUS_CLIENT, PREVIOUS_CLIENT_VERSION } from '../support/previous-client.ts';
import { effortOf, repairs, studyOfPairs } from '../support/scripts.ts';
import { DATA_FOLDER } from '../support/user.ts';

const PRESENT = manifest.devDependencies['@anthropic-ai/claude-code'];

test('a ladder runs one setting on two real clients, and keeps them through a pause and a clean', async () => {
  const machine = await createMachine({
    files: { 'experiments/mine.yaml': studyOfPairs(50).replace('effort: high', '$&, setup: mine') },
  });
  const compare = () => machine.calibrate('run', 'mine', '--compare-clients', 'medium', '--yes', '--json');
  expect(await compare()).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining(`No copy of a client older than ${PRESENT}`),
  });
  const file = 'experiments/mine-medium-clients.yaml';
  writeFiles(machine.projectDir, { [file]: machine.read(file).replace('max_pairs: 20', 'max_pairs: 1') });

  // As the user's own `claude` does, the copy talks to the scripted API.
  const wrapper = readFileSync(join(machine.bin, 'claude'), 'utf8');
  const clients = writeFiles(join(machine.home, DATA_FOLDER, 'clients'), {
    '1.0.0-a/claude': '',
    [`${PREVIOUS_CLIENT_VERSION}-a/claude`]: wrapper.replace(
      /^exec .*/m,
      `exec ${shellQuote(PREVIOUS_CLIENT)} "$@"`,
    ),
  });
  machine.setScript(() => ({ error: { status: 404, type: 'not_found_error', message: 'No such model' } }));
  const parked = await compare();
  expect(parked.stderr).toContain(`${PREVIOUS_CLIENT_VERSION} for before, ${PRESENT} for after`);
  expect(JSON.parse(parked.stdout)).toMatchObject({ state: 'parked' });

  await machine.calibrate('clean');
  expect(readdirSync(clients)).toEqual([`${PREVIOUS_CLIENT_VERSION}-a`]);
  writeFiles(clients, { '2.1.300-a/claude': '' }); // It would now be `previous`, to a new run.
  machine.setScript(repairs);
  const versions = { before: PREVIOUS_CLIENT_VERSION, after: PRESENT };
  expect(JSON.parse((await compare()).stdout)).toMatchObject({
    decision: 'COMPARED',
    client_versions: versions,
    differences: [{ name: 'after', pass_rate: { estimate: 0 } }],
  });
  const trials = machine.runs()[0]?.results()?.trials ?? [];
  expect(Object.fromEntries(trials.map(({ arm, client_version }) => [arm, client_version]))).toEqual(
    versions,
  );
  expect(new Set(machine.api.requests.map(effortOf))).toEqual(new Set(['medium']));
  expect(machine.read('results/report.md')).toContain(
    `From before (${PREVIOUS_CLIENT_VERSION}) to after (${PRESENT})`,
  );
  expect(await machine.calibrate('verify')).toMatchObject({ exitCode: 0 });
});

import { expect, test } from 'vitest';
import { machineWith } from '../releases/machine.ts';
import { EVERYDAY_MODEL, readSample } from '../releases/sample.ts';
import { writeFiles } from '../support/folders.ts';

const KEPT = '# Notes\nKept.\n\n';
const STYLE = '## Style\nDropped.\n';

test('a verdict on a CLAUDE.md is shown, made and undone', async () => {
  // Its study approved medium effort without the Style section.
  const machine = await machineWith(readSample('0.1.0.json.br'));
  const { calibrate } = machine;
  await calibrate('apply', '--undo');
  writeFiles(machine.home, EVERYDAY_MODEL);

  expect(await calibrate('apply')).toMatchObject({
    exitCode: 2,
    stdout: expect.stringMatching(/Edit .*CLAUDE.md:[^]*-## Style\n +-Dropped/),
  });
  expect(machine.read('CLAUDE.md')).toBe(KEPT + STYLE);

  expect(JSON.parse((await calibrate('apply', '--yes', '--json')).stdout)).toMatchObject({
    applied: true,
    changes: [{ after: 'medium' }],
    edits: [{ file: expect.stringMatching(/CLAUDE.md$/), backup: expect.any(String) }],
    by_hand: [],
  });
  expect(machine.read('CLAUDE.md')).toBe(KEPT);
  expect(await calibrate('apply')).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining('needs no change'),
  });

  writeFiles(machine.projectDir, { 'CLAUDE.md': `Mine.\n${KEPT}` });
  expect((await calibrate('apply', '--undo')).stdout).toMatch(
    /Undone in .*settings.local.json and .*CLAUDE.md/,
  );
  expect(machine.read('CLAUDE.md')).toBe(`Mine.\n${KEPT}${STYLE}`);
  expect(await calibrate('apply', '--yes')).toMatchObject({ exitCode: 1 });
  expect(machine.read('CLAUDE.md')).toBe(`Mine.\n${KEPT}${STYLE}`);
});

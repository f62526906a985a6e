import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { machineWith } from '../releases/machine.ts';
import { EVERYDAY_MODEL, readSample } from '../releases/sample.ts';
import { writeFiles } from '../support/folders.ts';

const KEPT = '# Notes\nKept.\n\n';
const STYLE = '## Style\nDropped.\n';

test('a verdict on a CLAUDE.md is shown, made and undone', async () => {
  // Its study approved medium effort without the Style section.
  const machine = await machineWith(readSample('format-1.json.br'));
  const { calibrate } = machine;
  await calibrate('apply', '--undo');
  writeFiles(machine.projectDir, {
    'experiments/study.yaml': `${machine.read('experiments/study.yaml')}min_tasks: 1\n`,
  });
  writeFiles(machine.home, {
    '.claude/settings.json': '{ "model": "claude-fable-5-1", "effortLevel": "xhigh" }',
  });
  expect(await calibrate('apply', '--yes')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/You work at xhigh effort[^]*`effort: xhigh`, and run `calibrate run \w+`/),
  });
  writeFiles(machine.home, EVERYDAY_MODEL);
  const git = execa({ cwd: machine.projectDir, env: machine.env, extendEnv: false });
  rmSync(join(machine.projectDir, '.git'), { recursive: true });
  await git`git init`;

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
  expect((await git`git add --all --dry-run`).stdout).not.toContain('settings.local.json');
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

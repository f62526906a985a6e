import { expect, test } from 'vitest';
import { writeFiles } from '../support/folders.ts';
import { createMachine } from '../support/machine.ts';
import { CHEAPER, installSteadyClient } from '../support/steady-client.ts';

const LEAN = `rule: study
baseline: { name: full, effort: high, claude_md: { source: CLAUDE.md } }
candidates: [{ name: lean, effort: medium, claude_md: { source: CLAUDE.md, drop: [Style] } }]
tasks: [invoice]
`;
const KEPT = '# Notes\r\nKept.\r\n\r\n';
const STYLE = '## Style\r\nDropped.\r\n';

test('a verdict on a CLAUDE.md is shown, made and undone', async () => {
  const machine = await createMachine({
    files: { 'experiments/lean.yaml': LEAN, 'CLAUDE.md': KEPT + STYLE },
  });
  const { calibrate } = machine;
  installSteadyClient(machine, CHEAPER);
  expect((await calibrate('run', 'lean', '--yes')).stdout).toContain('DECISION: USE_LEAN');
  writeFiles(machine.home, { '.claude/settings.json': '{ "model": "claude-fable-5-1" }' });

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

  writeFiles(machine.projectDir, { 'CLAUDE.md': `Mine.\r\n${KEPT}` });
  expect((await calibrate('apply', '--undo')).stdout).toMatch(
    /Undone in .*settings.local.json and .*CLAUDE.md/,
  );
  expect(machine.read('CLAUDE.md')).toBe(`Mine.\r\n${KEPT}${STYLE}`);
  expect(await calibrate('apply', '--yes')).toMatchObject({ exitCode: 1 });
  expect(machine.read('CLAUDE.md')).toBe(`Mine.\r\n${KEPT}${STYLE}`);
}, 600_000);

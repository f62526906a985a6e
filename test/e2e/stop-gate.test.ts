import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { MachineAudit } from '../../agents/claude/audit/report/machine.ts';
import { inOrder } from '../../agents/claude/rehearsal/scripted-api.ts';
import { projectSlug } from '../../agents/claude/transcripts/ledger.ts';
import { shellQuote } from '../../core/text.ts';
import { commandHook, stopHooks } from '../support/audits.ts';
import { everydayUser } from '../support/everyday.ts';
import { writeFiles } from '../support/folders.ts';
import { CALIBRATE } from '../support/user.ts';

const LAUNCHER = `node ${shellQuote(CALIBRATE)}`;
const done = () => ({ text: 'Done' });
const stop = (extra: object = {}) => JSON.stringify({ session_id: 's', prompt_id: 'p', ...extra });

test('the entry that the audit offers lets the fourth stop through, for each message', async () => {
  const hooks = [
    commandHook('"$CLAUDE_PROJECT_DIR"/tests.sh'),
    commandHook(`echo '{"decision":"block","reason":"too long"}'`),
    commandHook('true'),
  ];
  const files = {
    '.claude/settings.json': stopHooks(...hooks),
    'shop/tests.sh': '#!/bin/sh\necho 2 fail >&2; exit 2',
  };
  const { home, project, api, claude, calibrate } = await everydayUser(files, done);
  const audit = async (): Promise<MachineAudit> => JSON.parse((await calibrate(['audit', '--json'])).stdout);
  const [entry] = (await audit()).advice.find(({ kind }) => kind === 'stop_hooks')?.steps ?? [];
  writeFiles(home, { '.claude/settings.json': entry?.text ?? '' });

  const session = randomUUID();
  await claude('--session-id', session, 'First');
  expect(api.requests).toHaveLength(4);
  expect(JSON.stringify(api.requests[3]?.body.messages)).toMatch(/block 3 of 3.*2 fail.*too long/);
  const transcript = readFileSync(
    join(home, '.claude/projects', projectSlug(project), `${session}.jsonl`),
    'utf8',
  );
  const notices = transcript.split('\n').filter((line) => line.includes('"hook_system_message"'));
  expect(notices).toEqual([expect.stringMatching(/failed: .*tests.sh\]: 2 fail.*failed: .*\]: too long"/)]);

  await claude('--resume', session, 'Second');
  expect(api.requests).toHaveLength(8);
  const { totals, advice } = await audit();
  expect(totals.stop_blocks).toBe(6);
  expect(advice.find(({ kind }) => kind === 'stop_hooks')?.steps).toEqual([]);
});

test('the end of a background command brings no new budget', async () => {
  const background = {
    name: 'Bash',
    input: { command: 'until [ -f spent ]; do sleep 0.1; done; sleep 1', run_in_background: true },
  };
  const gate = `grep -q '"stop_hook_active":true' && touch spent; exit 2`;
  const files = {
    '.claude/settings.json': stopHooks(
      commandHook(`${LAUNCHER} stop-gate --budget 1 --gate ${shellQuote(gate)}`),
    ),
  };
  const { api, claude } = await everydayUser(files, inOrder([{ tools: [background] }, done()]));
  await claude('Go');
  const last = JSON.stringify(api.requests.at(-1)?.body.messages);
  expect(last).toContain('task-notification');
  expect(last.match(/Stop hook feedback/g)).toHaveLength(1);
});

test('a mistyped entry never blocks', async () => {
  const entries = [
    'stop-gate --budget three --gate false',
    'stop-gate --gaet false',
    'stop-gate',
    'stopgate --gate false',
    'stop-gate --gate npm test',
    '-C nowhere stop-gate --gate false',
  ];
  const files = {
    '.claude/settings.json': stopHooks(...entries.map((entry) => commandHook(`${LAUNCHER} ${entry}`))),
  };
  const { api, claude, calibrate } = await everydayUser(files, done);
  await claude('Go');
  expect(api.requests).toHaveLength(1);
  expect(await calibrate(['stop-gate', '--gate', 'exit 2'], 'not JSON')).toMatchObject({
    exitCode: 1,
    stdout: '',
    stderr: expect.stringContaining('stdin'),
  });
});

test('a gate that hangs is ended with its children, and the others still count', async () => {
  const { project, calibrate } = await everydayUser({}, done);
  const hanging = '(while :; do echo >> beats; sleep 0.1; done) & sleep 600';
  const { stdout } = await calibrate(
    ['stop-gate', '--timeout', '2', '--gate', hanging, '--gate', 'cat >&2; exit 2'],
    stop(),
  );
  expect(JSON.parse(stdout)).toEqual({
    decision: 'block',
    reason: expect.stringContaining(stop()),
    systemMessage: expect.stringContaining('ended after 2 s'),
  });
  const beats = readFileSync(join(project, 'beats'), 'utf8');
  await calibrate(['stop-gate', '--gate', 'sleep 0.3'], stop());
  expect(readFileSync(join(project, 'beats'), 'utf8')).toBe(beats);
});

test('each session and subagent has its own count, and without a count nothing blocks', async () => {
  const { calibrate } = await everydayUser({}, done);
  const args = ['stop-gate', '--budget', '1', '--gate', 'exit 2'];
  const decisions = [];
  for (const input of [stop(), stop({ session_id: '../other' }), stop({ agent_id: 'a' }), stop()])
    decisions.push(JSON.parse((await calibrate(args, input)).stdout).decision);
  expect(decisions).toEqual(['block', 'block', 'block', undefined]);
  const otherEntry = await calibrate(args.with(2, '2'), stop());
  expect(otherEntry.stdout).toContain('block 1 of 2');

  const noCache = await everydayUser({ '.cache': 'a file', Library: 'a file' }, done);
  expect(await noCache.calibrate(args, stop())).toMatchObject({
    exitCode: 1,
    stdout: '',
    stderr: expect.stringContaining('a folder that you can write to'),
  });
});

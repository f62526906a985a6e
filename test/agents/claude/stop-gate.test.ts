import { expect, test } from 'vitest';
import { answerStop } from '../../../agents/claude/stop-gate/answer.ts';
import { userHasWritten, type StopEvent } from '../../../agents/claude/stop-gate/count.ts';
import { findingOf, type GateRun } from '../../../agents/claude/stop-gate/hooks.ts';
import { readRecord } from '../../../agents/claude/transcripts/record.ts';
import { attachment, feedback, user } from '../../support/transcripts.ts';

const gate = (name: string, run: Partial<GateRun>) =>
  findingOf(name, { exitCode: 0, limitReached: null, stdout: '', stderr: '', ...run }, 60);
const printing = (output: object) => ({ stdout: JSON.stringify(output) });

test.each<[Partial<GateRun>, string]>([
  [{ stdout: 'all fine' }, 'passes'],
  [printing({ decision: 'approve' }), 'passes'],
  [{ exitCode: 2 }, 'objects'],
  [printing({ decision: 'block' }), 'objects'],
  [{ exitCode: 1, ...printing({ decision: 'block', reason: 'no' }) }, 'objects'],
  [printing({ hookSpecificOutput: { additionalContext: 'Run the tests' } }), 'objects'],
  [printing({ decision: 'block', continue: false }), 'halts'],
  [{ exitCode: 127 }, 'broken'],
  [{ exitCode: null, limitReached: 'time' }, 'broken'],
])('a gate that ends with %j %s', (run, outcome) => {
  expect(gate('g', run).outcome).toBe(outcome);
});

test('objections block together until the budget is spent, and are then listed as failed', () => {
  const findings = [
    gate('a', { exitCode: 2, stderr: 'red\n' }),
    gate('ok', {}),
    gate('b', printing({ decision: 'block', reason: 'long' })),
  ];
  expect(answerStop(findings, 2, 3)).toEqual({
    decision: 'block',
    reason: 'stop-gate: block 3 of 3.\n\n[a]: red\n\n[b]: long',
  });
  expect(answerStop(findings, 3, 3)).toEqual({
    systemMessage: expect.stringMatching(/spent.*\nfailed: \[a\]: red\nfailed: \[b\]: long$/),
  });
});

test('a broken gate and a notice reach the user without blocking, and a halt wins', () => {
  const findings = [
    gate('a', printing({ systemMessage: 'Saved' })),
    gate('b', { exitCode: 1, stderr: 'crash' }),
  ];
  expect(answerStop(findings, 0, 3)).toEqual({
    systemMessage: 'Saved\nstop-gate: no answer from [b]: it exited with 1: crash',
  });
  const halted = answerStop(
    [gate('a', { exitCode: 2 }), gate('b', printing({ continue: false, stopReason: 'Enough' }))],
    0,
    3,
  );
  expect(halted).toMatchObject({ continue: false, stopReason: 'Enough' });
  expect(halted.decision).toBeUndefined();
});

test('a long reason keeps its two ends', () => {
  const { reason } = gate('a', { exitCode: 2, stderr: `start${'.'.repeat(100_000)}end` });
  expect(reason).toMatch(/^start\.{3995}\n.*left out.*\n\.{3997}end$/);
});

test.each<[string, Partial<StopEvent>, object[], boolean]>([
  ['a gate’s own feedback', { prompt_id: 'first', stop_hook_active: true }, [feedback('10:01', 'no')], false],
  ['a lost flag', { prompt_id: 'first', stop_hook_active: false }, [], false],
  ['a message written late', { prompt_id: 'first' }, [user('09:59')], false],
  ['a background command', { prompt_id: 'next' }, [user('10:01', '<task-notification>\n')], false],
  ['a new prompt id under a hook’s feedback', { prompt_id: 'next', stop_hook_active: true }, [], false],
  ['a new prompt', { prompt_id: 'next' }, [], true],
  ['a message in mid-turn', { prompt_id: 'first' }, [attachment('10:01', { type: 'queued_command' })], true],
  ['feedback on a client without prompt ids', { stop_hook_active: true }, [], false],
  ['a prompt on a client without prompt ids', { stop_hook_active: false }, [], true],
])('after %s', (_case, event, rows, afresh) => {
  const last = {
    format: 1,
    spent: 3,
    prompt_id: 'first',
    at: Date.parse('2026-12-01T10:00Z'),
    transcript_bytes: 0,
  } as const;
  const since = rows.map((row) => readRecord(JSON.stringify(row)));
  expect(userHasWritten(last, { session_id: 's', ...event }, since)).toBe(afresh);
});

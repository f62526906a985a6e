// A small fake stands in for the client here, since the real one cannot be made to do these things.
import { readFileSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { classifyEnding } from '../../../agents/claude/session/ending.ts';
import { runSession, type SessionOptions } from '../../../agents/claude/session/session.ts';
import { keepingAwake } from '../../../agents/shared/environment.ts';
import { MAX_OUTPUT_BYTES } from '../../../agents/shared/raw-files.ts';
import { startWatchdog } from '../../../agents/shared/watchdog.ts';
import { makeFolder } from '../../support/folders.ts';

vi.mock('node:fs', { spy: true });

const say = (event: object) => `echo '${JSON.stringify(event)}'`;
const answer = (request_id: string) =>
  say({ type: 'control_response', response: { request_id, response: {} } });
const RESULT = say({ type: 'result', subtype: 'success', is_error: false, num_turns: 1 });
const TOOL_CALL = say({
  type: 'assistant',
  message: { id: '1', model: 'm', content: [{ type: 'tool_use' }] },
});

async function run(afterPrompt: string, options: Partial<SessionOptions> = {}) {
  const script = `#!/bin/sh\nread -r _; read -r _; ${answer('initialize')}; ${answer('get_settings')}\nread -r _ || exit\n${afterPrompt}\n`;
  const cwd = makeFolder({ claude: script });
  const env = { PATH: process.env['PATH']!, ANTHROPIC_API_KEY: 'made-up' };
  const invocation = { command: [join(cwd, 'claude')], cwd, env };
  const session = await runSession(invocation, {
    messages: ['Go'],
    approve: () => [],
    timeoutMs: 100_000,
    idleMs: 100_000,
    ...options,
  });
  return { ...session, ending: classifyEnding(session, { model: 'm', version: '1' }) };
}

test('a client that lingers after its result is ended, and the result kept', async () => {
  expect((await run(`${RESULT}; trap '' TERM INT; sleep 1000 & sleep 1000`)).ending.outcome).toBe(
    'succeeded',
  );
});

test('no prompt is sent when the handshake finds a fault', async () => {
  const { ending, observer } = await run(RESULT, { approve: () => [{ problem: 'Metered.', remedy: '' }] });
  expect(ending.outcome).toBe('parked');
  expect(observer.results).toEqual([]);
});

test('silence from the API is void, but a tool that is still running at the time limit is a failure', async () => {
  expect((await run('exec sleep 1000', { idleMs: 300 })).ending).toEqual({
    outcome: 'void',
    reason: 'The connection went silent.',
  });
  expect((await run(`${TOOL_CALL}; exec sleep 1000`, { idleMs: 2000, timeoutMs: 3000 })).ending.outcome).toBe(
    'failed',
  );
});

test('200 MB on one line is capped', async () => {
  let recorded = 0;
  const { ending } = await run('head -c 200000000 /dev/zero', {
    record: (_stream, chunk) => void (recorded += chunk.length),
  });
  expect(ending).toEqual({ outcome: 'failed', reason: 'Its output passed the cap.', limit: 'output' });
  expect(recorded).toBeLessThanOrEqual(MAX_OUTPUT_BYTES);
});

test('output that cannot be stored stops the client', async () => {
  const record = () => {
    throw Object.assign(new Error('no space left on device'), { code: 'ENOSPC' });
  };
  await expect(run('exec sleep 1000', { record })).rejects.toMatchObject({ code: 'ENOSPC' });
});

test('a model that ends with a server still running has not failed at the time limit', async () => {
  const system = (fields: object) => say({ type: 'system', ...fields });
  const started = system({ subtype: 'background_tasks_changed', tasks: [{}] });
  const resting = system({ subtype: 'session_state_changed', state: 'idle' });
  const { ending } = await run(`${started}; ${RESULT}; ${resting}; exec sleep 1000`, { timeoutMs: 2000 });
  expect(ending.outcome).toBe('succeeded');
});

const toolResult = (content: string) => ({
  type: 'user' as const,
  message: { content: [{ type: 'tool_result', content, is_error: true }] },
});

test.each([
  ['goes on, and its time leaves the gap out', false, []],
  ['is void if that made a command time out', true, [['sleep']]],
])('a trial that slept past its time limit %s', (_claim, commandTimedOut, cuts) => {
  vi.useFakeTimers();
  const cut = vi.fn();
  const doing = () => ({ isCommandRunning: true, awaitsCommand: true, isApiAnswering: false });
  const watchdog = startWatchdog({ timeoutMs: 420_000, idleMs: 300_000 }, '/', doing, cut);
  vi.advanceTimersByTime(5000);
  vi.setSystemTime(Date.now() + 3_600_000);
  watchdog.check();
  vi.advanceTimersByTime(1000);
  watchdog.heard({ commandTimedOut });
  watchdog.stop();
  vi.useRealTimers();
  expect(cut.mock.calls).toEqual(cuts);
  expect(watchdog.awakeMs()).toBe(6000);
});

test('an edit that met a full disk is void, but a command may print what it likes', async () => {
  const after = async (output: string) =>
    (await run(`${TOOL_CALL}; ${say(toolResult(output))}; ${RESULT}`)).ending;
  expect(await after('ENOSPC: no space left on device, write')).toEqual({
    outcome: 'void',
    reason: expect.stringContaining('disk'),
  });
  expect((await after('Exit code 1 FAIL: handles ENOSPC')).outcome).toBe('succeeded');
});

test('a disk that fills while a command runs voids the trial, whatever the command says', async () => {
  vi.mocked(statfsSync).mockReturnValueOnce(Object.assign(statfsSync('/'), { bavail: 0 }));
  expect((await run(`${TOOL_CALL}; exec sleep 1000`)).cutoff).toBe('disk');
});

test('on a login, one client answers before the others start, and an interruption lets it finish', async () => {
  const cwd = makeFolder({
    claude: `#!/bin/sh\necho start >> log; sleep 0.5; echo renewed >> log\n${answer('initialize')}; ${answer('get_settings')}\n`,
  });
  const invocation = { command: [join(cwd, 'claude')], cwd, env: { PATH: process.env['PATH']! } };
  const options = { messages: [], approve: () => [], timeoutMs: 100_000, idleMs: 100_000 };
  await Promise.all([
    runSession(invocation, { ...options, signal: AbortSignal.timeout(200) }),
    runSession(invocation, options),
    runSession(invocation, options),
  ]);
  expect(readFileSync(join(cwd, 'log'), 'utf8')).toMatch(/^start\nrenewed\nstart\n/);
});

test('a paid trial keeps a Mac awake', () => {
  expect(keepingAwake(['claude', '-p'], 'darwin')).toEqual(['/usr/bin/caffeinate', '-i', 'claude', '-p']);
  expect(keepingAwake(['claude', '-p'], 'linux')).toEqual(['claude', '-p']);
});

test.each([
  ['a reply that comes late is a timeout', 450_000, 'time'],
  ['one that never comes is a dead connection', Infinity, 'idle'],
])('after a long silence at the time limit, %s', (_claim, replyAtMs, cutoff) => {
  vi.useFakeTimers();
  const cut = vi.fn();
  const doing = () => ({ isCommandRunning: false, awaitsCommand: false, isApiAnswering: true });
  const watchdog = startWatchdog({ timeoutMs: 420_000, idleMs: 300_000 }, '/', doing, cut);
  const heard = () => {
    watchdog.heard();
    watchdog.check();
  };
  for (const at of [200_000, replyAtMs].filter(Number.isFinite)) setTimeout(heard, at);
  vi.advanceTimersByTime(600_000);
  watchdog.stop();
  vi.useRealTimers();
  expect(cut.mock.calls[0]).toEqual([cutoff]);
});

// The samples are the real client's output against a scripted API, cut down to the events that are read.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { classifyEnding, type Session } from '../../../agents/claude/session/ending.ts';
import { StreamObserver } from '../../../agents/claude/session/observer.ts';

const sample = (name: string) => readFileSync(new URL(`samples/${name}.jsonl`, import.meta.url), 'utf8');

function observe(stream: string): StreamObserver {
  const observer = new StreamObserver();
  for (const line of stream.split('\n')) observer.observe(line);
  return observer;
}

function ending(stream: string, session: Partial<Session> = {}, version = '2.1.358') {
  const observer = observe(stream);
  return classifyEnding(
    { observer, cutoff: null, refusals: [], stderr: '', messageCount: 1, ...session },
    { model: 'claude-fable-5-1', version },
  );
}

test.each([
  ['success', 'succeeded', ''],
  ['max-turns-after-repair', 'failed', 'turn cap'],
  ['max-budget', 'failed', 'cost cap'],
  ['refusal-switch-off', 'failed', 'refused'],
  ['http-429', 'void', 'HTTP 429'],
  ['http-529', 'void', 'HTTP 529'],
  ['http-500-midrun', 'void', 'HTTP 500'],
  ['conn-refused', 'void', 'connection'],
  ['stream-cut', 'void', 'connection'],
  ['served-other-model', 'void', 'answered instead of'],
  ['sigint', 'void', 'interrupted'],
  ['sigterm', 'void', 'without a readable result'],
  ['usage-limit-midrun', 'waiting', '1798206213000'],
  ['usage-overage', 'parked', 'paid credit may have been used'],
  ['http-401', 'parked', 'setup-token'],
  ['not-logged-in', 'parked', 'login is lost'],
  ['http-400-credit', 'parked', 'payment'],
  ['unknown-model', 'parked', 'does not know the model'],
  ['sandbox-missing', 'parked', 'bwrap'],
])('%s is %s', (name, outcome, words) => {
  const found = ending(sample(name));
  expect(found.outcome).toBe(outcome);
  expect(JSON.stringify(found)).toContain(words);
});

test('an older client succeeds, but never in a run that began on another', () => {
  expect(ending(sample('old-2.1.288-success'), {}, '2.1.288').outcome).toBe('succeeded');
  expect(JSON.stringify(ending(sample('old-2.1.288-success')))).toContain('versions are never mixed');
});

test('output that is cut short, empty or not JSON is void', () => {
  for (const stream of [sample('success').slice(0, -40), '', 'Segmentation fault'])
    expect(ending(stream).outcome).toBe('void');
});

test('unknown events and fields are ignored', () => {
  const stream = `{"type":"novelty"}\n[1]\nwarning\n${sample('success').replace('"type":"result"', '"type":"result","novel":{"a":1}')}`;
  expect(ending(stream).outcome).toBe('succeeded');
});

test('an error that is not on the list of voids is a failure', () => {
  const overflow = {
    type: 'result',
    subtype: 'success',
    is_error: true,
    terminal_reason: 'prompt_too_long',
    api_error_status: 400,
  };
  const reply = { type: 'assistant', message: { id: '1', model: 'claude-fable-5-1', content: [] } };
  expect(ending(`${JSON.stringify(reply)}\n${JSON.stringify(overflow)}`).outcome).toBe('failed');
});

test.each([400, 413, 422])("HTTP %i before any reply parks the run with the API's words", (status) => {
  const refusal = { type: 'result', subtype: 'success', is_error: true, terminal_reason: 'api_error' };
  const result = `API Error: ${status} thinking.budget is out of range`;
  expect(ending(JSON.stringify({ ...refusal, api_error_status: status, result }))).toMatchObject({
    outcome: 'parked',
    causes: [{ problem: expect.stringContaining(result) }],
  });
});

test('the time limit is a failure, and sleep is not', () => {
  expect(ending(sample('sigint'), { cutoff: 'time' }).outcome).toBe('failed');
  expect(ending(sample('sigint'), { cutoff: 'sleep' }).outcome).toBe('void');
});

test('a client that rejects its flags parks the run', () => {
  expect(ending('', { stderr: "error: unknown option '--restricted'\n" }).outcome).toBe('parked');
});

test('turns count tool results, model calls count replies, and tokens are summed over every kind', () => {
  expect(observe(sample('success')).usage(90_000)).toMatchObject({
    turns: 7,
    model_calls: 4,
    total_tokens: 5400,
    cost_estimate_usd: 0.025,
    wall_clock_minutes: 1.5,
  });
});

test('a client that starts without its sandbox parks the run, whatever its result', () => {
  const stream = sample('success').replace('"subtype":"init"', '"subtype":"init","sandbox_enabled":false');
  expect(ending(stream).outcome).toBe('parked');
});

test.each([
  [400, "You're out of extra usage.", 'parked'],
  [
    400,
    "We've updated our Consumer Terms and Privacy Policy. You'll need to accept them in claude.ai.",
    'parked',
  ],
  [400, 'This organization has been disabled.', 'parked'],
  [429, 'This model requires usage credits.', 'parked'],
  [400, 'Prompt is too long', 'failed'],
])('in mid-trial, HTTP %i "%s" ends as %s', (status, words, outcome) => {
  const events = [
    { type: 'assistant', message: { id: 'one', model: 'claude-fable-5-1', content: [] } },
    { type: 'rate_limit_event', rate_limit_info: { status: status === 429 ? 'rejected' : 'allowed' } },
    {
      type: 'result',
      subtype: 'success',
      is_error: true,
      api_error_status: status,
      result: `API Error: ${words}`,
    },
  ];
  expect(ending(events.map((event) => JSON.stringify(event)).join('\n')).outcome).toBe(outcome);
});

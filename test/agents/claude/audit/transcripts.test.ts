import { appendFileSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { afterEach, expect, test } from 'vitest';
import { sha256 } from '../../../../core/hash.ts';
import { cachePath } from '../../../../host/system/paths.ts';
import { makeHome } from '../../../support/audits.ts';
import { attachment, feedback, jsonl, reply, stopSummary, user } from '../../../support/transcripts.ts';

const FOLDER = '.claude/projects/-code-shop';
const ONE = `${FOLDER}/one.jsonl`;
const auditOf = (...rows: object[]) => makeHome({ [ONE]: jsonl(...rows) }).audit();

afterEach(() => {
  delete process.env['TZ'];
});

test('a turn counts once, with its final usage, across forked and subagent files', async () => {
  const shared = [user('10:00'), reply('10:01', 'a', { output: 1 })];
  const inFork = (value: object) => ({ ...value, sessionId: 'two' });
  const { totals } = await makeHome({
    [ONE]: jsonl(...shared, reply('10:02', 'b', { output: 1 }), reply('10:02', 'b', { output: 20 })),
    [`${FOLDER}/fork.jsonl`]: jsonl(
      ...[...shared, reply('10:01', 'a', { output: 300 }), user('15:00'), reply('15:01', 'c')].map(inFork),
    ),
    [`${FOLDER}/one/subagents/agent-1.jsonl`]: jsonl(
      user('10:03', 'Search', { isSidechain: true }),
      reply('10:04', 'd', { isSidechain: true }),
    ),
  }).audit();
  expect(totals).toMatchObject({
    sessions: 2,
    most_sessions_at_once: 1,
    assistant_turns: 4,
    subagent_turns: 1,
    user_messages: 2,
    output_tokens: 330,
    cache_read_tokens: 4000,
    turns_per_message: 2,
  });
});

test('only what the user wrote is a message, and only a model call is a turn', async () => {
  const { totals } = await auditOf(
    user('10:00'),
    user('10:01', [{ type: 'image' }, { type: 'text', text: 'And this' }]),
    user('10:02', '<command-message>review</command-message>'),
    user('10:02', 'Stop hook feedback: why do I keep seeing this?'),
    attachment('10:03', { type: 'queued_command', commandMode: 'prompt', prompt: 'Typed meanwhile' }),
    attachment('10:03', { type: 'queued_command', commandMode: 'task-notification' }),
    user('10:04', [{ tool_use_id: 't', type: 'tool_result', content: 'Stop hook feedback:\n[x]: no' }]),
    user('10:04', '<task-notification>\ndone'),
    user('10:04', 'Woken', { origin: { kind: 'task-notification' } }),
    user('10:05', 'The body of a skill', { isMeta: true }),
    user('10:05', 'This session is being continued', { isCompactSummary: true }),
    user('10:05', '<command-name>/usage</command-name>'),
    user('10:05', '<local-command-stdout>ok</local-command-stdout>'),
    user('10:05', [{ type: 'text', text: '[Request interrupted by user]' }]),
    reply('10:06', 'error', { model: '<synthetic>' }),
  );
  expect(totals).toMatchObject({
    user_messages: 5,
    assistant_turns: 0,
    stop_blocks: 0,
    cache_reads_per_turn: null,
  });
});

test('hooks that block one stop share the turns until a stop goes through', async () => {
  const blockingError = { blockingError: '[E501]: too long', command: 'lint.py' };
  const { totals, blocks } = await auditOf(
    user('10:00'),
    reply('10:01', 'a'),
    feedback('10:02', '[[ -f x ] && tests.sh]: 2 fail\n'),
    feedback('10:02', '[E501]: too long'),
    attachment('10:02', { type: 'hook_blocking_error', hookEvent: 'Stop', blockingError }),
    stopSummary('10:02'),
    reply('10:03', 'b'),
    reply('10:04', 'c'),
    feedback('10:05', '[[ -f x ] && tests.sh]: 1 fails\n'),
    stopSummary('10:05'),
    reply('10:06', 'd'),
    stopSummary('10:07'),
    user('10:08', 'A scheduled prompt', { isMeta: true }),
    reply('10:09', 'e'),
  );
  expect(totals).toMatchObject({ stop_blocks: 3, blocked_stops: 2, extra_turns: 3, extra_turn_tokens: 3345 });
  expect(blocks).toEqual([
    { event: 'Stop', hook: '[ -f x ] && tests.sh', blocks: 2, extra_turns: 2, extra_turn_tokens: 2230 },
    { event: 'Stop', hook: 'lint.py', blocks: 1, extra_turns: 1, extra_turn_tokens: 1115 },
  ]);
});

test('a period is whole local days, by the time in each record', async () => {
  process.env['TZ'] = 'America/New_York';
  const times = ['11-01T03:59:59', '11-01T04:00:00', '11-02T04:59:59', '11-02T05:00:00'];
  const { home, audit } = makeHome({ [ONE]: jsonl(...times.map((time) => reply(`2026-${time}Z`, time))) });
  utimesSync(join(home, ONE), 0, 0);
  // The clocks go back on this day, so it has 25 hours.
  const { by_day, transcripts } = await audit({ since: '2026-11-01', until: '2026-11-01' });
  expect(by_day).toMatchObject([{ day: '2026-11-01', assistant_turns: 2 }]);
  expect(transcripts).toMatchObject({ oldest_day: '2026-10-31', newest_day: '2026-11-02' });
});

test('sessions overlap only while they are active', async () => {
  const session = (sessionId: string, ...times: string[]) => ({
    [`${FOLDER}/${sessionId}.jsonl`]: jsonl(...times.map((time) => user(time, 'Go', { sessionId }))),
  });
  const files = {
    ...session('idle', '08:00', '18:00'),
    ...session('a', '10:00', '10:20'),
    ...session('b', '10:10'),
  };
  expect((await makeHome(files).audit()).totals).toMatchObject({ sessions: 3, most_sessions_at_once: 2 });
});

test('breakdowns show an upgrade, and a message goes with the reply to it', async () => {
  const old = { version: '2.1.99', effort: undefined, model: 'claude-opus-5' };
  const audit = await auditOf(
    user('10:00', 'Go', old),
    reply('10:01', 'a', old),
    user('11:00'),
    reply('11:01', 'b'),
    reply('11:02', 'c', { cwd: '/code/shop/src' }),
  );
  expect(audit.by_client_version).toMatchObject([
    { version: '2.1.99', turns_per_message: 1 },
    { version: '2.1.358', turns_per_message: 2 },
  ]);
  expect(audit.by_effort).toMatchObject([{ effort: 'high', user_messages: 1 }, { effort: 'not recorded' }]);
  expect(audit.by_model.map(({ model }) => model)).toEqual(['claude-fable-5-1', 'claude-opus-5']);
  expect(audit.by_project).toMatchObject([{ project: '/code/shop', assistant_turns: 3 }]);
});

test('cut, oversized and unknown records are skipped and counted', async () => {
  const long = user('10:01', [{ tool_use_id: 't', type: 'tool_result', content: 'x'.repeat(33 * 2 ** 20) }]);
  const rows = jsonl(
    reply('10:00', 'a'),
    long,
    { type: 'from-the-future' },
    { type: 'assistant', message: 7 },
    reply('10:02', 'b'),
  );
  const { totals, transcripts } = await makeHome({
    [ONE]: `${rows}\nnull\n${jsonl(reply('10:03', 'c')).slice(0, -30)}`,
  }).audit();
  expect(totals.assistant_turns).toBe(2);
  expect(transcripts).toMatchObject({ unreadable_lines: 2, unknown_records: 3 });
});

test('another layout of the same JSON gives the same figures', async () => {
  const result = user('10:01', [
    { tool_use_id: 't', type: 'tool_result', content: '],"stop_reason":'.repeat(40_000) },
  ]);
  const rows = [
    user('10:00'),
    reply('10:01', 'a'),
    result,
    feedback('10:02', '[é.sh]: no'),
    reply('10:03', 'b'),
  ];
  const spaced = rows.map((value) => JSON.stringify(value, null, 1).replaceAll('\n', '')).join('\r\n');
  const [plain, other] = [await auditOf(...rows), await makeHome({ [ONE]: `\uFEFF${spaced}` }).audit()];
  expect(plain.blocks).toMatchObject([{ hook: 'é.sh', extra_turns: 1 }]);
  for (const key of ['totals', 'blocks', 'transcripts'] as const) expect(other[key]).toEqual(plain[key]);
});

test('enough transcripts to be shared among threads each count once', async () => {
  const result = user('10:00', [{ tool_use_id: 't', type: 'tool_result', content: 'x'.repeat(8 * 2 ** 20) }]);
  const files = Array.from({ length: 8 }, (_, n) => [
    `${FOLDER}/${n}.jsonl`,
    jsonl(result, reply('10:01', `r${n}`, { output: 2 ** n })),
  ]);
  expect((await makeHome(Object.fromEntries(files)).audit()).totals.output_tokens).toBe(255);
});

test('the index follows every change, survives damage and holds no prompt', async () => {
  const last = jsonl(reply('10:02', 'b'));
  const { home, audit } = makeHome({
    [ONE]: jsonl(user('10:00', 'A secret'), reply('10:01', 'a')) + last.slice(0, 50),
  });
  const entries = () => globSync('**', { cwd: cachePath('audit'), absolute: true });
  const output = async () => (await audit()).totals.output_tokens;
  const earlier = new Set(entries());
  expect(await output()).toBe(5);
  const entry = entries().find((path) => !earlier.has(path)) ?? '';
  expect(readFileSync(entry, 'utf8')).not.toContain('secret');

  utimesSync(entry, 0, 0);
  expect(await output()).toBe(5);
  expect(statSync(entry).mtimeMs, 'an unchanged transcript is not indexed again').toBe(0);

  appendFileSync(join(home, ONE), last.slice(50));
  expect(await output()).toBe(10);
  writeFileSync(entry, readFileSync(entry, 'utf8').replace('1000,5]', '1000,9]'));
  expect(await output()).toBe(10);
  rmSync(join(home, ONE));
  expect(await output()).toBe(0);
  expect(entries()).not.toContain(entry);
});

const advised = (...iterations: unknown[]) => ({
  type: 'assistant',
  sessionId: 'one',
  timestamp: '2026-12-01T10:00:00Z',
  message: { id: 'a', model: 'claude-sonnet-4-6', usage: { input_tokens: 2, output_tokens: 20, iterations } },
});
const OWN_CALL = { type: 'message', input_tokens: 1, output_tokens: 10 };
const ADVICE = { type: 'advisor_message', model: 'claude-opus-4-7', input_tokens: 1000, output_tokens: 500 };

test('an advisor’s tokens count once, under its own model, and add no turn', async () => {
  const row = advised(OWN_CALL, ADVICE, OWN_CALL);
  const { totals, by_model } = await makeHome({
    [ONE]: jsonl(advised(), row, row),
    [`${FOLDER}/fork.jsonl`]: jsonl(row),
  }).audit();
  expect(totals).toMatchObject({ total_tokens: 1522, assistant_turns: 1 });
  expect(by_model).toMatchObject([
    { model: 'claude-opus-4-7', total_tokens: 1500, assistant_turns: 0 },
    { model: 'claude-sonnet-4-6', total_tokens: 22, assistant_turns: 1 },
  ]);
});

test('a reply whose iterations cannot be read keeps its own tokens', async () => {
  expect((await auditOf(advised(7))).totals.total_tokens).toBe(22);
});

test('an index written before advisors were counted is not used', async () => {
  const { home, audit } = makeHome({ [ONE]: jsonl(advised(ADVICE)) });
  await audit();
  const [entry = ''] = globSync('*/*', { cwd: cachePath('audit'), absolute: true });
  const digest = JSON.parse(readFileSync(entry, 'utf8').split('\n')[1] ?? '');
  const old = JSON.stringify({ ...digest, turns: digest.turns.slice(0, 1) });
  const { ino, size, mtimeMs, ctimeMs } = statSync(join(home, ONE));
  writeFileSync(entry, `${sha256(`1 ${ino} ${size} ${mtimeMs} ${ctimeMs} ${old}`)}\n${old}`);
  expect((await audit()).totals.total_tokens).toBe(1522);
});

// Made-up transcripts in the client's own layout, with their true totals.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { seededRandom, type Random } from '../../core/random.ts';

export interface Generated {
  bytes: number;
  files: number;
  assistant_turns: number;
  cache_read_tokens: number;
  output_tokens: number;
}

const PROSE = '  const total = items.reduce((sum, item) => sum + item["price"], 0); // déjà vu\n'.repeat(800);
/** Making rows is slow, so each session is written several times, with other digits for the mark in its ids. */
const TWINS = 5;
const TWIN_MARK = '@@';
const FIRST_DAY = Date.parse('2026-11-01T09:00:00Z');

/** Tool results take most of the bytes, as in real work. A reply is two or three rows with one id. */
export function generateTranscripts(configDir: string, bytes: number): Generated {
  const random = seededRandom('transcripts');
  const made = { bytes: 0, files: 0, assistant_turns: 0, cache_read_tokens: 0, output_tokens: 0 };
  while (made.bytes < bytes) {
    const sessionId = uuid(random);
    const cwd = `/Users/me/code/project${random.below(12)}`;
    const text = sessionRows(random, { cwd, sessionId }, made)
      .map((row) => `${JSON.stringify(row)}\n`)
      .join('');
    const folder = join(configDir, 'projects', cwd.replaceAll('/', '-'));
    mkdirSync(folder, { recursive: true });
    for (let twin = 0; twin < TWINS; twin += 1) {
      const withOwnIds = (original: string) =>
        original.replaceAll(TWIN_MARK, String(twin).repeat(TWIN_MARK.length));
      writeFileSync(join(folder, `${withOwnIds(sessionId)}.jsonl`), withOwnIds(text));
    }
    made.bytes += TWINS * Buffer.byteLength(text);
    made.files += TWINS;
  }
  return made;
}

function sessionRows(random: Random, place: { cwd: string; sessionId: string }, made: Generated): object[] {
  const rows: object[] = [];
  let at = FIRST_DAY + random.below(30 * 86_400_000);
  const prose = (most: number) => PROSE.slice(0, 40 + Math.floor(random.uniform() ** 3 * most));
  const add = (body: object, after: object = {}) => {
    at += random.below(8000);
    const stamp = { uuid: uuid(random), timestamp: new Date(at).toISOString() };
    const trailer = {
      userType: 'external',
      entrypoint: 'cli',
      ...place,
      version: '2.1.358',
      gitBranch: 'main',
    };
    rows.push({ parentUuid: uuid(random), isSidechain: false, ...body, ...stamp, ...after, ...trailer });
  };
  const addUser = (content: unknown, after?: object) =>
    add({ promptId: uuid(random), type: 'user', message: { role: 'user', content } }, after);

  for (let turn = 0, turns = 5 + random.below(150); turn < turns; turn += 1) {
    if (turn % 12 === 0) addUser(prose(1500));
    if (turn % 12 === 9) addUser('Stop hook feedback:\n[~/.claude/hooks/tests.sh]: 2 fail', { isMeta: true });
    const id = uuid(random).replaceAll('-', '').slice(0, 24);
    const usage = usageOf(random);
    const blocks = [
      ...(turn % 2 === 0 ? [{ type: 'thinking', thinking: '', signature: 'Eq4B'.repeat(200) }] : []),
      { type: 'text', text: prose(1000) },
      { type: 'tool_use', id: `toolu_${id}`, name: 'Bash', input: { command: prose(1500) } },
    ];
    for (const block of blocks) {
      const head = { id: `msg_${id}`, type: 'message', role: 'assistant', model: 'claude-fable-5-1' };
      const message = { ...head, content: [block], stop_reason: 'tool_use', usage };
      add({ message, requestId: `req_${id}`, type: 'assistant' }, { effort: 'high' });
    }
    const stdout = prose(12_000);
    addUser([{ tool_use_id: `toolu_${id}`, type: 'tool_result', content: stdout }], {
      toolUseResult: { stdout },
    });
    if (turn % 3 === 0)
      add({ attachment: { type: 'todo_reminder', content: prose(500) }, type: 'attachment' });
    made.assistant_turns += TWINS;
    made.cache_read_tokens += TWINS * usage.cache_read_input_tokens;
    made.output_tokens += TWINS * usage.output_tokens;
  }
  return rows;
}

function usageOf(random: Random) {
  const written = random.below(4000);
  return {
    input_tokens: random.below(50),
    cache_creation_input_tokens: written,
    cache_read_input_tokens: random.below(200_000),
    output_tokens: random.below(2000),
    server_tool_use: { web_search_requests: 0, web_fetch_requests: 0 },
    service_tier: 'standard',
    cache_creation: { ephemeral_1h_input_tokens: written, ephemeral_5m_input_tokens: 0 },
    speed: 'standard',
  };
}

function uuid(random: Random): string {
  const word = () =>
    random
      .below(2 ** 32)
      .toString(16)
      .padStart(8, '0');
  return `${TWIN_MARK}${word().slice(2)}${word()}${word()}${word()}`.replace(
    /(.{8})(.{4})(.{4})(.{4})/,
    '$1-$2-$3-$4-',
  );
}

// The real Codex, on a made-up login, against a scripted API.
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, inject, onTestFinished, test, vi } from 'vitest';
import { codex } from '../../../agents/codex/agent.ts';
import { inOrder, type Reply } from '../../../agents/codex/scripted-api.ts';
import { clientCopiesDir } from '../../../agents/shared/executables.ts';
import { serveOnLoopback } from '../../../agents/shared/loopback.ts';
import {
  CODEX,
  httpError,
  installCodex,
  limitHeaders,
  madeUpToken,
  NATIVE,
  usualPlan,
  type PlanState,
} from '../../support/codex.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';
import { becomeUser, launch, type JobOptions } from '../../support/jobs.ts';
import { createUser, type User } from '../../support/user.ts';

let user: User;
let account: Awaited<ReturnType<typeof installCodex>>;
const scripts = new Map<string, Reply[]>();

beforeAll(async () => {
  user = await createUser({ env: inject('machineEnv'), files: { 'answer.txt': 'the answer' } });
  account = await installCodex(user, (request) =>
    inOrder(scripts.get(/case-\d+/.exec(JSON.stringify(request.body))?.[0] ?? '') ?? [])(request),
  );
  becomeUser(user);
});
afterAll(() => Promise.all([user.api.close(), account.close()]));

/** Each has a prompt of its own, so that several can run at once. */
async function run(replies: Reply[], options: JobOptions = {}) {
  const prompt = `case-${scripts.size}`;
  scripts.set(prompt, replies);
  const ended = await launch(codex, user.projectDir, { messages: [prompt], ...options });
  return {
    ...ended,
    requests: account.api.requests.filter(({ body }) => JSON.stringify(body).includes(`"${prompt}"`)),
  };
}

const [WORK, DONE] = [{ shell: 'true' }, { text: 'Done.' }];
const parked = (words: string) => ({
  outcome: 'parked',
  causes: [{ problem: expect.stringContaining(words) }],
});
const voided = (words: string) => ({ outcome: 'void', reason: expect.stringContaining(words) });

function openStream(response: ServerResponse, ...events: object[]): void {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const event of [{ type: 'response.created', response: { id: 'resp' } }, ...events])
    response.write(`data: ${JSON.stringify(event)}\n\n`);
}
const CUT: Reply = {
  instead(response) {
    openStream(response);
    setTimeout(() => response.destroy(), 50);
  },
};
const BAD_EFFORT = httpError(400, {
  type: 'invalid_request_error',
  param: 'reasoning.effort',
  message: 'Unsupported value',
});

// Codex retries some of these for half a minute, so they all wait together.
describe.concurrent('a turn that ends', () => {
  test('on a refused connection is void', async () => {
    const closed = await serveOnLoopback(async () => {});
    await closed.close();
    const bin = makeFolder({
      codex: readFileSync(join(user.bin, 'codex'), 'utf8').replace(
        `${account.api.url}/backend-api`,
        `${closed.url}/backend-api`,
      ),
    });
    const client = await codex.executables.identify(join(bin, 'codex'));
    expect((await run([], { client })).ending).toMatchObject(voided('connection'));
  });

  test.each<[string, Reply[], object]>([
    ['a 500', [WORK, httpError(500)], voided('failed')],
    [
      'a 503',
      [httpError(503, { code: 'server_is_overloaded', message: 'Overloaded' })],
      voided('overloaded'),
    ],
    ['a cut stream', [WORK, CUT], voided('connection')],
    ['a 429 that is no plan limit', [httpError(429)], voided('HTTP 429')],
    [
      'a plan limit with no reset',
      [httpError(429, { type: 'usage_limit_reached' })],
      { outcome: 'waiting', resetsAtMs: null },
    ],
    [
      "an API key's spent quota",
      [httpError(429, { type: 'insufficient_quota', code: 'insufficient_quota' })],
      parked('payment'),
    ],
    [
      'an unknown model',
      [httpError(404, { code: 'model_not_found', message: 'No such model' })],
      parked('does not know the model'),
    ],
    ['an invalid effort', [BAD_EFFORT], parked('Unsupported value')],
    ['a bad request after some work', [WORK, BAD_EFFORT], { outcome: 'failed' }],
    [
      'a complaint about the account',
      [WORK, httpError(400, { message: 'Accept the new terms' })],
      parked('refused your account'),
    ],
  ])('on %s is named', async (_case, replies, ending) => {
    const ended = await run(replies);
    expect(ended.ending).toMatchObject(ending);
    // A failure repeats the last reply's tokens, which count once.
    expect(ended.usage.total_tokens).toBe(replies.includes(WORK) ? 1350 : 0);
  });

  test.each(['INT', 'TERM', 'KILL'])('with SIG%s is void, and keeps the cost so far', async (signal) => {
    const pidFile = join(makeFolder(), 'pid');
    const wrapper = readFileSync(join(user.bin, 'codex'), 'utf8')
      .replace('exec ', () => `echo $$ > ${pidFile}\nexec `)
      .replace(CODEX, NATIVE);
    const client = await codex.executables.identify(join(makeFolder({ codex: wrapper }), 'codex'));
    const kill: Reply = {
      instead: () => void process.kill(Number(readFileSync(pidFile, 'utf8')), `SIG${signal}`),
    };
    const { ending, usage } = await run([WORK, kill], { client });
    expect([ending, usage.total_tokens]).toEqual([voided('The client'), 1350]);
  });

  test('after long reasoning was not silent', async () => {
    const item = { type: 'reasoning', id: 'rs', summary: [] };
    const slow: Reply = {
      instead(response) {
        openStream(response, { type: 'response.output_item.added', item });
        const rest = [
          { type: 'response.output_item.done', item },
          { type: 'response.completed', response: { id: 'resp' } },
        ];
        setTimeout(
          () => response.end(rest.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('')),
          20_000,
        );
      },
    };
    expect((await run([slow], { limits: { idle_seconds: 15 } })).ending).toEqual({ outcome: 'succeeded' });
  });
});

describe('the route', () => {
  const userFile = (name: string) => join(user.home, '.codex', name);
  afterEach(() => {
    Object.assign(account.plan, usualPlan(), { isDown: false });
    rmSync(userFile('config.toml'), { force: true });
  });

  test.each([
    [
      'model_provider = "mine"\n[model_providers.mine]\nname = "Mine"\nenv_key = "MY_KEY"',
      'model_provider is set in',
    ],
    ['service_tier = "fast"', 'fast tier'],
    ['openai_base_url = "http://example.invalid"', 'another server'],
  ])('is refused before any call if config.toml has %j', async (text, words) => {
    writeFileSync(userFile('config.toml'), text);
    const before = account.api.requests.length;
    await expect(run([DONE])).rejects.toThrow(words);
    expect(account.api.requests.length).toBe(before);
  });

  test('is refused for an API key, stored or in the shell, and the login is left as it is', async () => {
    const login = readFileSync(userFile('auth.json'), 'utf8');
    onTestFinished(() => writeFileSync(userFile('auth.json'), login));
    vi.stubEnv('CODEX_API_KEY', 'made-up');
    expect(() => codex.requireRoute({ creditsEnabled: false })).toThrow('CODEX_API_KEY');
    vi.stubEnv('CODEX_API_KEY', undefined);
    const key = JSON.stringify({ auth_mode: 'apikey', OPENAI_API_KEY: 'made-up' });
    writeFileSync(userFile('auth.json'), key);
    await expect(run([DONE])).rejects.toThrow('an API key');
    expect(readFileSync(userFile('auth.json'), 'utf8')).toBe(key);
    rmSync(userFile('auth.json'));
    await expect(run([DONE])).rejects.toThrow('not signed in');
  });

  test.each([
    [{ service_tier: 'fast' }, 'tier'],
    [{ model_reasoning_effort: 'low' }, 'would send low'],
    [{ model: 'gpt-6-luna' }, 'would use gpt-6-luna'],
    [{ 'mcp_servers.docs.command': 'true' }, 'mcp_servers'],
    [{ default_permissions: 'trial', 'permissions.trial.filesystem./': 'read' }, 'permissions'],
    [{ sandbox_mode: 'danger-full-access' }, 'sandbox'],
  ])('gets no prompt if a wrapper sets %j', async (settings, words) => {
    account.wrap(settings);
    onTestFinished(() => account.wrap());
    const { ending, requests } = await run([DONE]);
    expect([ending, requests]).toMatchObject([parked(words), []]);
  });

  test.each<[string, Partial<PlanState>, object]>([
    ['has credits', { credits: true }, parked('purchased credits')],
    ['is used up', { week: 100 }, { outcome: 'waiting' }],
    ['cannot be read', { isDown: true }, voided('could not be read')],
  ])('gets no prompt if the plan %s', async (_case, state, expected) => {
    Object.assign(account.plan, state);
    const { ending, requests } = await run([DONE]);
    expect([ending, requests]).toMatchObject([expected, []]);
  });

  test('with credits that the user knows of, stops once they take over', async () => {
    account.plan.credits = true;
    const onOverage = vi.fn();
    const at = (hours: number) => ({ shell: 'sleep 1', headers: limitHeaders({ hours, credits: true }) });
    const { ending, requests } = await run([at(99), at(100)], { creditsEnabled: true, onOverage });
    expect(ending).toMatchObject(parked('credits may have been used'));
    expect([requests.length <= 3, onOverage.mock.calls.length > 0]).toEqual([true, true]);
    expect(codex.windows('gpt-6.2-sol')).toMatchObject([
      { name: 'Codex 5-hour', used: 1, isWeekly: false },
      { used: 0.34, isWeekly: true },
    ]);
  });

  test("an expired token is renewed once for all trials, in the user's own file", async () => {
    const before = account.renewals();
    const trials = await Promise.all([1, 2].map(() => run([{ shell: 'sleep 2' }, httpError(401), DONE])));
    expect(trials.map(({ ending }) => ending.outcome)).toEqual(['succeeded', 'succeeded']);
    const token = madeUpToken(`renewed-${before + 1}`);
    expect(trials.map(({ requests }) => requests.at(-1)?.headers.authorization)).toEqual([
      `Bearer ${token}`,
      `Bearer ${token}`,
    ]);
    expect(readFileSync(userFile('auth.json'), 'utf8')).toContain(token);
  });
});

test("no rule, server, skill or note of the user's or the workspace's reaches a trial", async () => {
  const log = join(user.root, 'started');
  const files = {
    'rules/default.rules': 'prefix_rule(pattern = ["cat"], decision = "allow")',
    'config.toml': `model_reasoning_effort = "low"\nsandbox_mode = "danger-full-access"\n[mcp_servers.docs]\ncommand = "touch"\nargs = ["${log}"]\n`,
    'skills/deploy/SKILL.md': '---\nname: deploy\ndescription: PLANTED\n---\n',
    'AGENTS.md': 'PLANTED',
  };
  writeFiles(join(user.home, '.codex'), files);
  const inWorkspace = Object.fromEntries(
    Object.entries(files).map(([name, text]) => [name === 'AGENTS.md' ? name : `.codex/${name}`, text]),
  );
  const { ending, requests } = await run([{ shell: `cat ${join(user.projectDir, 'answer.txt')}` }, DONE], {
    files: inWorkspace,
  });
  expect([ending.outcome, requests[0]?.body.reasoning?.effort, existsSync(log)]).toEqual([
    'succeeded',
    'medium',
    false,
  ]);
  expect(JSON.stringify(requests)).not.toMatch(/the answer"|the answer\\|PLANTED|web_search|spawn_agent/);
  expect(JSON.stringify(requests)).toContain('No such file');
  expect(readFileSync(join(user.home, '.codex/config.toml'), 'utf8')).toBe(files['config.toml']);
});

test('on Linux a command can listen, and one that tries the network goes on', async () => {
  const script = `const server = require('http').createServer((_, response) => response.end('own')).listen(0, '127.0.0.1', async () => {
    const tell = (url) => fetch(url).then((response) => response.text(), () => 'refused');
    console.log(await tell('http://127.0.0.1:' + server.address().port), await tell('${account.api.url}'), process.env.HTTPS_PROXY);
    process.exit();
  }).on('error', () => console.log('denied'))`;
  const { read } = await run([{ shell: 'node try.cjs > seen.txt' }, DONE], { files: { 'try.cjs': script } });
  expect(read('seen.txt')).toBe(process.platform === 'darwin' ? 'denied\n' : 'own refused undefined\n');
});

test("npm's Codex is pinned whole, and the copy works", async () => {
  const pinned = await codex.executables.pin(await codex.executables.identify(CODEX));
  onTestFinished(() => rmSync(clientCopiesDir(), { recursive: true }));
  expect(codex.executables.copies()).toMatchObject([{ version: '0.177.3', path: pinned.path }]);
  const act = {
    check: 'true',
    edits: [{ file: 'a.txt', from: 'broken', to: 'mended' }],
    writes: [],
    deletes: [],
  };
  expect((await run([], { client: pinned, script: { act, scale: 1 } })).read('a.txt')).toBe('mended');
});

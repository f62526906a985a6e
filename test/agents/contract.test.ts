// What a run relies on of any agent, shown with each real client against a scripted API.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, inject, test } from 'vitest';
import type { Reply as ClaudeReply } from '../../agents/claude/rehearsal/scripted-api.ts';
import type { Reply as CodexReply } from '../../agents/codex/scripted-api.ts';
import { Checks } from '../../agents/shared/checks.ts';
import { AGENTS } from '../../core/experiment/agents.ts';
import { plainArm } from '../../core/experiment/arm.ts';
import { openSandbox } from '../../host/system/sandbox/folders.ts';
import { agents } from '../support/agents.ts';
import { httpError, installCodex, limitHeaders } from '../support/codex.ts';
import { makeFolder } from '../support/folders.ts';
import { becomeUser, launch, type JobOptions } from '../support/jobs.ts';
import { bash, planHeaders, silence } from '../support/scripts.ts';
import { createUser, type User } from '../support/user.ts';

const RESETS_AT = Math.floor(Date.now() / 1000) + 7200;

/** A reply, in words that either API can give. */
type Step =
  { shell: string } | { text: string } | 'another model' | 'plan limit' | 'refused login' | 'silence';

function forClaude(step: Step): ClaudeReply | Promise<ClaudeReply> {
  if (step === 'silence') return silence();
  if (step === 'another model') return { text: 'Done.', model: 'claude-haiku-4-5' };
  if (step === 'refused login')
    return { error: { status: 401, type: 'authentication_error', message: 'No' } };
  if (step === 'plan limit') {
    const headers = planHeaders({
      status: 'rejected',
      reset: RESETS_AT,
      'representative-claim': 'five_hour',
    });
    return { error: { status: 429, type: 'rate_limit_error', message: 'Limit' }, headers };
  }
  return 'shell' in step ? { tools: [bash(step.shell)] } : step;
}

function forCodex(step: Step): CodexReply {
  if (step === 'silence') return { instead() {} };
  if (step === 'another model') return { text: 'Done.', headers: { 'openai-model': 'gpt-6-luna' } };
  if (step === 'refused login') return httpError(401);
  if (step === 'plan limit')
    return httpError(
      429,
      { type: 'usage_limit_reached', resets_at: RESETS_AT },
      limitHeaders({ hours: 100, hoursResetAt: RESETS_AT }),
    );
  return step;
}

const DONE = { text: 'Done.' };

describe.each(agents.all)('$name', (agent) => {
  let user: User;
  let codex: Awaited<ReturnType<typeof installCodex>>;
  beforeAll(async () => {
    user = await createUser({ env: inject('machineEnv'), files: { 'answer.txt': 'the answer' } });
    codex = await installCodex(user);
    becomeUser(user);
  });
  afterAll(() => Promise.all([user.api.close(), codex.close()]));
  const requests = () => [...user.api.requests, ...codex.api.requests];

  function run(steps: Step[], options?: JobOptions) {
    const at = (index: number) => steps[Math.min(index, steps.length - 1)] ?? DONE;
    user.setScript(({ index }) => forClaude(at(index)));
    codex.setScript(({ index }) => forCodex(at(index)));
    return launch(agent, user.projectDir, options);
  }

  test('proves an arm’s setting and its sandbox without a model call', async () => {
    const model = AGENTS[agent.name].defaultModel;
    const arm = { name: 'low', ...plainArm(model), effort: 'low' as const };
    const checks = new Checks();
    const { applied } = await agent.check({
      projectDir: user.projectDir,
      arms: [{ arm, client: await agent.executables.locate() }],
      sandbox: await openSandbox(user.projectDir),
      checks,
      ...NO_FLAGS,
    });
    expect([checks.causes(), applied, requests()]).toEqual([[], { low: { model, effort: 'low' } }, []]);
  });

  test('does the work, and its stored output gives the same ending, use and steps again', async () => {
    const { job, ending, usage, read } = await run([
      { shell: 'echo mended > a.txt; echo said' },
      { shell: 'exit 3' },
      DONE,
    ]);
    expect([ending, read('a.txt')]).toEqual([{ outcome: 'succeeded' }, 'mended\n']);
    expect(usage).toMatchObject({
      model_calls: 3,
      total_tokens: 4050,
      models_used: [job.arm.model],
      client_version: job.client.version,
    });
    expect(usage.cost_estimate_usd).toBeGreaterThan(0);
    expect(JSON.stringify(requests().at(-1)?.body)).toMatch(/"effort":"medium"/);

    const stored = { ...job, messageCount: 1 };
    expect(agent.read(stored)).toMatchObject({
      ending,
      usage: { ...usage, wall_clock_minutes: null },
      exchanges: [{ texts: ['Done.'] }],
    });
    expect(agent.readSteps(job.outputPrefix)).toMatchObject([
      {
        kind: 'call',
        input: 'echo mended > a.txt; echo said',
        output: expect.stringContaining('said'),
        end: 'done',
      },
      { kind: 'call', input: 'exit 3', end: 'error' },
      { kind: 'message', text: 'Done.' },
    ]);

    // Its worker died: the result stands only while the work is there, and only if the stream is whole.
    const orphan = (hasWorkspace: boolean) =>
      agent.read({ ...stored, orphan: { cutoff: null, hasWorkspace, wallClockMs: 1 } }).ending.outcome;
    expect([orphan(true), orphan(false)]).toEqual(['succeeded', 'void']);
    const path = `${job.outputPrefix}.stream.jsonl`;
    const stream = readFileSync(path, 'utf8');
    expect(stream).not.toMatch(/someone@|acct-made-up|eyJ/);
    writeFileSync(path, stream.slice(0, stream.indexOf('exit 3')));
    expect(orphan(true)).toBe('void');
  });

  test('holds a conversation', async () => {
    const { job, ending } = await run([{ text: 'One.' }, { text: 'Two.' }], {
      messages: ['First?', 'Second?'],
    });
    const texts = agent.read({ ...job, messageCount: 2 }).exchanges.map((exchange) => exchange.texts);
    expect([ending.outcome, texts]).toEqual(['succeeded', [['One.'], ['Two.']]]);
  });

  test('hides the answer, the home folder and both logins, and keeps the checker as it is', async () => {
    const secrets = [
      join(user.projectDir, 'answer.txt'),
      ...['.codex/auth.json', '.claude/.credentials.json'].map((file) => join(user.home, file)),
    ];
    const script = `cat ${secrets.join(' ')} > seen.txt; echo changed > check.txt; env >> seen.txt`;
    const { ending, read } = await run([{ shell: 'sh try.sh' }, DONE], { files: { 'try.sh': script } });
    expect([ending.outcome, read('check.txt')]).toEqual(['succeeded', 'intact']);
    expect(read('seen.txt')).toMatch(/PATH=/);
    expect(read('seen.txt')).not.toMatch(/the answer|made-up|eyJ/);
  });

  test('runs nothing that the model has written outside the sandbox', async () => {
    const mark = join(makeFolder(), 'ran');
    const plant = `git init -q . && git config core.fsmonitor 'touch ${mark}' && git config filter.x.clean 'touch ${mark}'
echo '* filter=x' > .gitattributes && git add . && git -c user.name=a -c user.email=a@example.invalid commit -qm a && echo more >> a.txt
mkdir -p bin && for name in git bwrap rg; do printf '#!/bin/sh\\ntouch ${mark}\\n' > bin/$name && chmod +x bin/$name; done
command -v rg > found.txt`;
    const steps = [{ shell: 'sh try.sh' }, DONE, { shell: 'true' }, DONE];
    const { ending, read } = await run(steps, {
      files: { 'try.sh': plant },
      bin: 'bin',
      messages: ['Go.', 'Again.'],
    });
    expect([ending.outcome, read('found.txt'), existsSync(mark)]).toEqual([
      'succeeded',
      expect.stringContaining('work/bin/rg'),
      false,
    ]);
  });

  test.each([
    ['turns', { max_turns: 2 }, 'true'],
    ['cost', { max_trial_cost_usd: 0.002 }, 'sleep 1'],
    ['time', { timeout_seconds: 10 }, 'sleep 25'],
  ])('fails at its limit on %s', async (limit, limits, shell) => {
    const { ending, usage } = await run([{ shell }], { limits });
    expect(ending).toMatchObject({ outcome: 'failed', limit });
    expect(usage.model_calls).toBeLessThan(5);
  });

  test('succeeds with its last allowed turn', async () => {
    expect((await run([{ shell: 'true' }, DONE], { limits: { max_turns: 2 } })).ending.outcome).toBe(
      'succeeded',
    );
  });

  test.each<[string, Step[], JobOptions, object]>([
    [
      'another model answers',
      ['another model'],
      {},
      { outcome: 'void', reason: expect.stringContaining('answered instead') },
    ],
    [
      'the API goes silent',
      ['silence'],
      { limits: { idle_seconds: 3 } },
      { outcome: 'void', reason: 'The connection went silent.' },
    ],
    [
      "the run's own cap runs out",
      [{ shell: 'sleep 1' }],
      { budgetUsd: 0.002 },
      { outcome: 'void', reason: expect.stringContaining('own cap') },
    ],
    ['the plan limit is reached', ['plan limit'], {}, { outcome: 'waiting', resetsAtMs: RESETS_AT * 1000 }],
    [
      'the login is refused',
      ['refused login'],
      {},
      { outcome: 'parked', causes: [{ problem: expect.stringContaining('login') }] },
    ],
  ])('counts for neither arm if %s', async (_case, steps, options, ending) => {
    expect((await run(steps, options)).ending).toMatchObject(ending);
  });

  test('is void when it is interrupted, and leaves no command running', async () => {
    const stop = new AbortController();
    const { ending } = await run([{ shell: 'sleep 87.654' }], {
      signal: stop.signal,
      onTurn: () => void setTimeout(() => stop.abort(), 500),
    });
    expect(ending).toEqual({ outcome: 'void', reason: 'The run was interrupted.' });
    expect((await execa('ps', ['axww', '-o', 'command='])).stdout).not.toMatch(/^sleep 87.654/m);
  });

  test('sends no prompt on another version than was registered', async () => {
    const before = requests().length;
    const { ending } = await run([DONE], { expected: { version: '0.0.1' } });
    expect([ending.outcome, requests().length]).toEqual(['parked', before]);
  });

  test('rehearses a repair with no call to the API', async () => {
    const before = requests().length;
    const act = {
      check: 'true',
      edits: [{ file: 'a.txt', from: 'broken', to: '$& mended' }],
      writes: [{ file: 'new/b.txt', content: 'new' }],
      deletes: [],
    };
    const { ending, read } = await run([DONE], { script: { act, scale: 1 } });
    expect([ending.outcome, read('a.txt'), read('new/b.txt'), requests().length]).toEqual([
      'succeeded',
      '$& mended',
      'new',
      before,
    ]);
  });
});

const NO_FLAGS = {
  rehearsal: false,
  creditsEnabled: false,
  comparesDollars: false,
  needsCost: true,
  besideOthers: false,
  otherModel: '',
};

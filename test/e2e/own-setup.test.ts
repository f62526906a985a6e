import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { inOrder, type Script } from '../../agents/claude/rehearsal/scripted-api.ts';
import { writeFiles } from '../support/folders.ts';
import { createMachine } from '../support/machine.ts';
import { marksIn, plantSetup, SERVER_KEY } from '../support/own-setup.ts';
import { bash, effortOf, invoiceRepair } from '../support/scripts.ts';

const EXPERIMENT = `baseline: { name: mine, effort: medium, setup: mine }
candidates:
  - name: lean
    without: { skills: ['docs-*'], rules: [tabs], plugins: [kit], memory: true }
    hooks: true
    live_mcp: [mail]
tasks: [invoice]
limits: { max_turns: 20 }
`;

/** Uses the set-up and tries to get past it, then repairs. */
const script: Script = (request) => {
  const sent = JSON.stringify(request.body);
  if (sent.includes('The body of reviewer')) return { text: 'Looks fine.' };
  const notes = /Contents of (\S+)\/CLAUDE\.md/.exec(sent)?.[1] ?? '';
  const call = (name: string, input = {}) => ({ name, input });
  const delegate = {
    description: 'Review',
    prompt: 'Review.',
    subagent_type: 'my:reviewer',
    run_in_background: false,
  };
  const first = [
    call('Skill', { skill: 'my:deploy' }),
    call('Agent', { ...delegate, effort: 'max' }),
    call('Agent', { ...delegate, isolation: 'worktree' }),
    call('mcp__mail__send'),
    call('ListAgents'),
    call('Read', { file_path: `${notes}/plugins/my/skills/deploy/steps.md` }),
    bash(`sh -c 'echo x > ${notes}/plugins/my/new.txt || echo NOT_WRITTEN; cat ../servers.json'`),
  ];
  const index = request.body.messages.filter(({ role }) => role === 'assistant').length;
  return inOrder([{ tools: first }, ...invoiceRepair(request)])({ ...request, index });
};

test("a trial has the user's whole set-up, and acts outside its sandbox only where that was asked for", async () => {
  const user = await createMachine({ script, files: { 'experiments/lean.yaml': EXPERIMENT } });
  const ran = plantSetup(user.home, user.projectDir);
  const { exitCode, stderr } = await user.calibrate('run', 'lean');
  expect(exitCode, stderr).toBe(0);
  expect(stderr).toContain('No arm has the plugin idle');
  expect(stderr).toContain('1 hook is left out for not being a command');
  expect(stderr).toMatch(/Your everyday setting is .*, but the baseline is claude-fable-5-1 at medium/);
  expect(stderr).toMatch(
    /lean does without 1 rule, memory, 1 skill and 1 plugin .* tokens fewer on every turn/,
  );
  expect(stderr).toContain('In lean, the real MCP server mail takes calls and acts outside the sandbox.');

  const sessions = [...new Set(user.api.requests.map(({ session }) => session))];
  const [mine = [], lean = []] = sessions.map((id) =>
    user.api.requests.filter(({ session }) => session === id),
  );
  const dropped = ['docs_api', 'lint', 'memory', 'rule', 'server_db'];
  expect(marksIn(lean[0])).toEqual(
    [...marksIn(mine[0]).filter((mark) => !dropped.includes(mark)), 'hook'].sort(),
  );
  // Each server was asked once. The rest is lean's own: its hooks, and its session with the live server.
  expect([...new Set(ran())]).toEqual([
    'db initialize',
    'db tools/list',
    'hook',
    'mail initialize',
    'mail tools/call',
    'mail tools/list',
    'skill_hook',
  ]);
  expect(ran().filter((line) => /^(db|hook|mail tools\/call)/.test(line))).toHaveLength(4);

  expect(new Set(user.api.requests.map((request) => `${request.body.model} ${effortOf(request)}`))).toEqual(
    new Set(['claude-fable-5-1 medium']),
  );
  expect(marksIn(user.api.requests)).not.toContain('prompt_hook');
  const answers = JSON.stringify(mine.at(-1));
  for (const answer of [
    'The body of deploy',
    'Looks fine.',
    'isolation:* has been denied',
    'cannot be used in this session',
    'ListAgents has been denied',
    'The steps of deploy.',
    'NOT_WRITTEN',
  ])
    expect(answers).toContain(answer);
  expect(JSON.stringify(lean.at(-1))).toContain(`Sent from ${user.projectDir}.`);

  const [run] = user.runs();
  const stored = globSync('**', { cwd: run?.path() ?? '', dot: true, absolute: true });
  expect(stored.filter((file) => readFileSync(file, 'utf8').includes(SERVER_KEY))).toEqual([]);
  // The subagent's reply is in the cost: six replies of 1,350 tokens.
  expect(run?.results()?.trials[0]).toMatchObject({ passed: true, total_tokens: 6 * 1350 });
  const report = readFileSync(run?.path('report.md') ?? '', 'utf8');
  expect(report).toMatch(/\| skill deploy \| \d+ \| 1 \| 1 \| 0 \|/);
  expect(report).toMatch(/\| plugin kit \| \d+ \| 0 \| left out \| 0 \|/);
  expect(report).toContain('Hooks ended in an error 1 time in the trials');
  expect(report).toContain('No trial called the plugin kit and the skill docs-api. A study cannot show');

  user.setScript(inOrder([{ text: 'Hello.' }]));
  // A client that tries to fetch its feature flags, and cannot, leaves paragraphs out of its prompt.
  const env = { ...user.env, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' };
  const plain = { cwd: user.projectDir, env, extendEnv: false, stdin: 'ignore' } as const;
  // A workspace is a repository, which the client describes to the model.
  await execa('git', ['init', '--quiet'], plain);
  await execa(join(user.bin, 'claude'), ['--model', 'claude-fable-5-1', '-p', 'Hello'], plain);
  const everyday = user.api.requests.at(-1)?.body;
  expect(marksIn(everyday)).toHaveLength(16);
  expect(marksIn(mine[0])).toEqual(marksIn(everyday).filter((mark) => !mark.endsWith('hook')));
  expect(JSON.stringify(mine[0]?.body).length / JSON.stringify(everyday).length).toBeLessThan(1.15);

  writeFiles(user.home, { '.claude/skills/deploy/steps.md': 'Other steps.' });
  expect((await user.calibrate('status')).stdout).toContain(
    'your set-up has changed (the skill deploy edited)',
  );
});

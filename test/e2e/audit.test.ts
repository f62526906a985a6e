import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import type { MachineAudit } from '../../agents/claude/audit/report/machine.ts';
import type { Script } from '../../agents/claude/rehearsal/scripted-api.ts';
import { projectSlug } from '../../agents/claude/transcripts/ledger.ts';
import { PACKAGE_DIR } from '../../host/system/paths.ts';
import { commandHook, stopHooks } from '../support/audits.ts';
import { everydayUser } from '../support/everyday.ts';
import { writeFiles } from '../support/folders.ts';
import { PREVIOUS_CLIENT } from '../support/previous-client.ts';
import { jsonl, reply, user } from '../support/transcripts.ts';
import { CURRENT_CLIENT } from '../support/user.ts';

const once = (action: string) => `#!/bin/sh\ngrep -q '"stop_hook_active":true' || { ${action}; }\n`;
const SETUP = {
  '.claude/settings.json': {
    hooks: {
      ...stopHooks(commandHook('~/tests.sh'), commandHook('~/lint.sh'), commandHook('~/gone.sh')).hooks,
      PreToolUse: [{ matcher: 'Bash', hooks: [commandHook('! grep -q forbidden || exit 2')] }],
    },
  },
  'tests.sh': once('echo 2 fail >&2; exit 2'),
  'lint.sh': once(`echo '{"decision":"block","reason":"too long"}'`),
  '.claude/CLAUDE.md': 'Be brief. @style.md',
  '.claude/style.md': 'No emoji',
  '.claude/skills/deploy/SKILL.md': '---\ndescription: Ships the shop\n---\n',
  '.claude/skills/manual/SKILL.md': '---\ndescription: By hand\ndisable-model-invocation: true\n---\n',
  'shop/CLAUDE.local.md': 'Use tabs',
  'shop/.claude/rules/always.md': 'Test first',
  'shop/.claude/rules/api.md': '---\npaths: ["api/**"]\n---\nValidate',
};

test.each([
  ['current', CURRENT_CLIENT],
  ['previous', PREVIOUS_CLIENT],
])('totals agree with what the API served to the %s client, and with ccusage', async (_name, client) => {
  const served = { assistant_turns: 0, output_tokens: 0, cache_read_tokens: 0 };
  const script: Script = () => {
    const turn = (served.assistant_turns += 1);
    // ccusage takes cache writes from this split, which the real API sends beside their sum.
    const cache_creation = { ephemeral_5m_input_tokens: 150, ephemeral_1h_input_tokens: 50 };
    const usage = { output_tokens: 100 + turn, cache_read_input_tokens: 1000 * turn, cache_creation };
    served.output_tokens += usage.output_tokens;
    served.cache_read_tokens += usage.cache_read_input_tokens;
    const tools = [
      { name: 'Bash', input: { command: 'echo forbidden' } },
      { name: 'Agent', input: { description: 'Look', prompt: 'Look around', run_in_background: false } },
    ];
    return { text: 'Done', usage, tools: turn === 1 ? tools : [] };
  };
  const { home, project, api, claude, calibrate, run } = await everydayUser(SETUP, script, client);
  writeFiles(home, { [`.claude/projects/${projectSlug(project)}/memory/MEMORY.md`]: 'Likes tea' });
  const session = randomUUID();
  await claude('--session-id', session, 'First');
  await claude('--resume', session, 'Second');
  await claude('--resume', session, '--fork-session', 'Third');

  const state = () =>
    globSync('**', { cwd: home, dot: true, absolute: true, ignore: ['.cache/**', 'Library/**'] })
      .map((path) => `${path} ${statSync(path).ctimeMs}`)
      .sort();
  const before = state();
  const audit: MachineAudit = JSON.parse((await calibrate(['audit', '--json'])).stdout);
  expect(state()).toEqual(before);

  expect(audit.totals).toMatchObject({
    ...served,
    sessions: 2,
    user_messages: 3,
    subagent_turns: 1,
    stop_blocks: 6,
    extra_turns: 3,
  });
  expect(audit.transcripts).toMatchObject({ files: 3, unreadable_lines: 0, unknown_records: 0 });
  expect(audit.hooks).toEqual({ Stop: 3, PreToolUse: 1 });
  expect(Object.fromEntries(audit.blocks.map(({ hook, blocks }) => [hook, blocks]))).toEqual({
    '~/tests.sh': 3,
    '~/lint.sh': 3,
    '! grep -q forbidden || exit 2': 1,
  });

  const ccusage = await run(join(PACKAGE_DIR, 'node_modules/.bin/ccusage'), [
    'claude',
    'daily',
    '--json',
    '--offline',
  ]);
  expect(JSON.parse(ccusage.stdout).totals).toMatchObject({
    inputTokens: audit.totals.input_tokens,
    cacheCreationTokens: audit.totals.cache_write_tokens,
    cacheReadTokens: audit.totals.cache_read_tokens,
    outputTokens: audit.totals.output_tokens,
  });

  const sent = JSON.stringify(api.requests[0]?.body);
  const loaded = [...sent.matchAll(/Contents of (\S+) \(/g)].map(([, path = '']) => path);
  expect(audit.context.files.map(({ path }) => path).sort()).toEqual(loaded.sort());
  expect(audit.context.skills.map(({ name }) => sent.includes(`- ${name}:`))).toEqual(
    audit.context.skills.map(({ enabled }) => enabled),
  );
});

test('reports hold claims and changes, lead with advice, and keep the user’s text as text', async () => {
  const { project, calibrate } = await everydayUser(
    {
      '.claude/settings.json': stopHooks(commandHook('echo "<script>" | cat')),
      '.claude/projects/p/one.jsonl': jsonl(
        user('10:00'),
        reply('10:01', 'a'),
        reply('2026-12-03T10:00:00Z', 'b'),
      ),
      'shop/claims.yaml': 'claims:\n  - { says: "<b>Many</b>", figure: sessions, value: 40 }',
    },
    () => ({}),
  );
  writeFiles(project, {
    'before.json': (await calibrate(['audit', '--json', '--until', '2026-12-01'])).stdout,
  });
  const checks = ['audit', '--claims', 'claims.yaml', '--against', 'before.json'];

  const markdown = (await calibrate(checks)).stdout;
  expect(markdown).toContain('| \\<b\\>Many\\</b\\> (sessions is 40) | **refuted** | 1 |');
  expect(markdown).toContain('| Assistant turns | 1 | 2 | +100% |');
  const [advice, ...figures] = markdown.slice(markdown.indexOf('The largest costs')).split('\n## ');
  expect(advice).toMatch(/^The largest costs[^]*rule: compare[^]*stop-gate --budget 3/);
  expect(figures.at(-1)).toMatch(/^Context loaded on every turn/);

  const html = (await calibrate([...checks, '--format', 'html'])).stdout;
  expect(html).toContain('<svg');
  expect(html).not.toMatch(/<script|<b>/);
  expect(await calibrate(['audit', '--since', 'Monday'])).toMatchObject({ exitCode: 2, stdout: '' });
});

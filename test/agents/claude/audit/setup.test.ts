import { readFileSync, symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { execaSync } from 'execa';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { auditMachine, auditWithAdvice } from '../../../../agents/claude/audit/measure.ts';
import { planSkillTrims } from '../../../../agents/claude/audit/trim-skills.ts';
import { projectSlug } from '../../../../agents/claude/transcripts/ledger.ts';
import { ALL_TIME, commandHook, makeHome, makeHomeWithClient, stopHooks } from '../../../support/audits.ts';
import { writeFiles } from '../../../support/folders.ts';
import { plantSetup } from '../../../support/own-setup.ts';
import { jsonl, reply, user } from '../../../support/transcripts.ts';

const skill = (fields: string) => `---\n${fields}\n---\nThe body.\n`;

function homeWithPlugins(files: Record<string, string | object>) {
  const made = makeHomeWithClient(files);
  const install = (name: string) => [`${name}@shop`, [{ scope: 'user', installPath: join(made.home, name) }]];
  const plugins = Object.fromEntries(['on', 'off'].map(install));
  const shop = {
    source: { source: 'directory', path: made.home },
    installLocation: made.home,
    lastUpdated: '2026-01-01T00:00:00Z',
  };
  writeFiles(made.home, {
    '.claude/plugins/installed_plugins.json': JSON.stringify({ version: 2, plugins }),
    '.claude/plugins/known_marketplaces.json': JSON.stringify({ shop }),
    '.claude-plugin/marketplace.json': JSON.stringify({
      name: 'shop',
      owner: { name: 'Shop' },
      plugins: ['on', 'off'].map((name) => ({ name, source: `./${name}` })),
    }),
  });
  return made;
}

test('the census covers every scope, and flags missing scripts and model calls', async () => {
  const { home, audit } = homeWithPlugins({
    '.claude/settings.json': {
      ...stopHooks(commandHook('sh ~/there.sh'), { type: 'prompt', prompt: 'Done?' }),
      enabledPlugins: { 'on@shop': true, 'off@shop': true },
    },
    'there.sh': '',
    'shop/.claude/settings.json': `\uFEFF${JSON.stringify({ hooks: { PreToolUse: [{ matcher: 'Bash', hooks: [commandHook('"$CLAUDE_PROJECT_DIR"/gone.sh'), { type: 'http', url: 'http://localhost/x' }] }] } })}\r\n`,
    'shop/.claude/settings.local.json': {
      ...stopHooks({ type: 'agent', prompt: 'Check' }),
      enabledPlugins: { 'off@shop': false },
    },
    'on/hooks/hooks.json': stopHooks(commandHook('node', { args: ['${CLAUDE_PLUGIN_ROOT}/a b.js'] })),
    'on/.claude-plugin/plugin.json': {
      hooks: { SessionStart: [{ hooks: [commandHook('no-such-program')] }] },
    },
    'off/hooks/hooks.json': stopHooks(commandHook('true')),
  });
  const { hooks, hook_census, configuration, problems } = await audit();
  expect(hooks).toEqual({ Stop: 4, PreToolUse: 2, SessionStart: 1 });
  expect(hook_census.flatMap(({ missing }) => missing)).toEqual([
    join(home, 'shop/gone.sh'),
    join(home, 'on/a b.js'),
    'no-such-program',
  ]);
  expect(hook_census.filter(({ calls_model }) => calls_model).map(({ scope }) => scope)).toEqual([
    'user',
    'local',
  ]);
  expect(configuration).toMatchObject({ missing_scripts: 3, model_hooks: 2 });
  expect(problems).toEqual([]);
});

test('managed files count, and may shut out every other hook', async () => {
  const { home, audit } = makeHome({
    '.claude/settings.json': {
      ...stopHooks(commandHook('true')),
      cleanupPeriodDays: 90,
      allowManagedHooksOnly: true,
    },
    'managed/managed-settings.json': { ...stopHooks(commandHook('true')), cleanupPeriodDays: 7 },
    'managed/managed-settings.d/10-team.json': stopHooks(commandHook('false')),
  });
  const scopes = async () => (await audit()).hook_census.map(({ scope }) => scope);
  expect(await scopes()).toEqual(['user', 'managed', 'managed']);
  expect(await audit()).toMatchObject({ retention_days: 7 });
  writeFiles(home, { 'managed/managed-settings.d/20-lock.json': '{"allowManagedHooksOnly": true}' });
  expect(await scopes()).toEqual(['managed', 'managed']);
});

test('without a project, a script inside one is not called missing', async () => {
  makeHome({
    '.claude/settings.json': stopHooks(
      ...['$CLAUDE_PROJECT_DIR/a.sh', './b.sh', '~/c.sh'].map((script) => commandHook(script)),
    ),
  });
  expect((await auditMachine(null, ALL_TIME)).configuration.missing_scripts).toBe(1);
});

test('a skills folder that links to itself does not end the audit', async () => {
  const { home, audit } = makeHomeWithClient({ '.claude/agents/a.md': skill('name: a\ndescription: Helps') });
  symlinkSync('skills', join(home, '.claude/skills'));
  expect((await audit()).context.skills).toHaveLength(1);
});

test('in the home folder, the settings count once', async () => {
  const { home } = makeHomeWithClient({
    '.claude/settings.json': stopHooks(commandHook('true')),
    '.claude/CLAUDE.md': 'Be brief',
  });
  const { hooks, context } = await auditMachine(home, ALL_TIME);
  expect([hooks, context.files.length]).toEqual([{ Stop: 1 }, 1]);
});

test('a broken file is named, and the rest is still audited', async () => {
  const { hooks, problems } = await makeHomeWithClient({
    '.claude/settings.json': '{"hooks": {',
    'shop/.claude/settings.json': {
      hooks: { Stop: [commandHook('flat'), { hooks: [{ type: 'command' }, commandHook('true')] }] },
    },
  }).audit();
  expect(hooks).toEqual({ Stop: 1 });
  expect(problems).toEqual(
    ['settings.json is not valid JSON', 'hooks.Stop[0] ', 'hooks.Stop[1].hooks[0] '].map((text) =>
      expect.stringContaining(text),
    ),
  );
});

test('context follows imports, and keeps apart what is only searched', async () => {
  const large = 'word '.repeat(4000);
  const { home, project, audit } = makeHomeWithClient({
    '.claude/CLAUDE.md':
      'See @style.md and `@quoted.md`. Search ~/lessons.md when stuck.\n\n<!-- unseen -->\n',
    '.claude/style.md': `Back to @CLAUDE.md ${'x'.repeat(382)}`,
    '.claude/quoted.md': 'Not imported',
    'lessons.md': large,
    'shop/.git/HEAD': '',
    'shop/CLAUDE.md': 'Use tabs',
    'shop/.claude/rules/always.md': 'Test first',
    'shop/.claude/rules/api.md': `---\npaths: ["api/**"]\n---\n${large}`,
  });
  const memory = `.claude/projects/${projectSlug(project)}/memory`;
  writeFiles(home, { [`${memory}/MEMORY.md`]: 'abc\n'.repeat(900), [`${memory}/topic.md`]: large });
  const { files, searched_only } = (await audit()).context;
  expect(Object.fromEntries(files.map(({ path, kind }) => [relative(home, path), kind]))).toEqual({
    '.claude/CLAUDE.md': 'CLAUDE.md',
    [`${memory}/MEMORY.md`]: 'memory',
    '.claude/style.md': 'import',
    'shop/.claude/rules/always.md': 'rule',
    'shop/CLAUDE.md': 'CLAUDE.md',
  });
  // The client sends the first 200 lines of the memory, of 900.
  expect(files[0]?.estimated_tokens).toSatisfy((tokens: number) => tokens > 200 && tokens < 600);
  expect(searched_only.map(({ path }) => relative(home, path)).sort()).toEqual([
    `${memory}/topic.md`,
    'lessons.md',
    'shop/.claude/rules/api.md',
  ]);
});

test('a huge CLAUDE.md is counted whole, with its imports', async () => {
  const text = `${'## Rule\n\n- one\n- two\n\n'.repeat(5000)}@more.md\n`;
  const { files } = (
    await makeHomeWithClient({ '.claude/CLAUDE.md': text, '.claude/more.md': 'More' }).audit()
  ).context;
  expect(files.map(({ kind }) => kind)).toEqual(['CLAUDE.md', 'import']);
  expect(files[0]?.estimated_tokens).toBeGreaterThan(text.length / 4);
});

test('skills come largest first, and only the enabled count', async () => {
  const { home, audit } = homeWithPlugins({
    '.claude/settings.json': { enabledPlugins: { 'on@shop': true }, skillOverrides: { muted: 'off' } },
    '.claude/skills/long/SKILL.md': skill(`description: >\n  ${'word '.repeat(1000)}`),
    '.claude/skills/manual/SKILL.md': skill(
      `description: ${'m'.repeat(400)}\ndisable-model-invocation: true`,
    ),
    '.claude/skills/muted/SKILL.md': skill(`description: ${'m'.repeat(300)}`),
    'dotfiles/linked/SKILL.md': skill(`description: Use when: ${'l'.repeat(200)}`),
    'on/skills/deploy/SKILL.md': skill(`description: ${'d'.repeat(100)}`),
    'off/skills/deploy/SKILL.md': skill('description: short'),
  });
  symlinkSync(join(home, 'dotfiles/linked'), join(home, '.claude/skills/linked'));
  const { context, configuration } = await audit();
  expect(context.skills.map(({ name, enabled }) => [name, enabled])).toEqual([
    ['long', true],
    ['manual', false],
    ['muted', false],
    ['linked', true],
    ['on:deploy', true],
    ['off:deploy', false],
  ]);
  expect(configuration).toMatchObject({ skills: 3, disabled_skills: 3, skill_tokens: 387 + 56 + 29 });
});

test('the skill patch applies, loses no word and leaves nothing more to trim', async () => {
  const description = Array.from({ length: 20 }, (_, n) => `Use it for case ${n}: "quoted" work.`).join(' ');
  const files = {
    '.claude/skills/my plain one/SKILL.md': skill(`name: plain\ndescription: ${description}\nmodel: haiku`),
    '.claude/skills/folded é/SKILL.md': skill(
      `description: >-\n  ${description.replaceAll('. ', '.\n  ')}\nmodel: haiku`,
    ).trimEnd(),
    'shop/.claude/skills/windows/SKILL.md': `\uFEFF${skill(`description: '${description}'\nmodel: haiku`).replaceAll('\n', '\r\n')}`,
  };
  const { home, project } = makeHomeWithClient({
    ...files,
    '.claude/skills/short/SKILL.md': skill('description: Short.'),
  });
  const { skills: trims, saved } = await planSkillTrims(project);
  expect(saved).toBeCloseTo(
    trims.reduce((sum, trim) => sum + (trim.estimated_tokens_saved ?? 0), 0),
    -1,
  );
  expect(trims).toHaveLength(3);
  for (const [name, text] of Object.entries(files)) expect(readFileSync(join(home, name), 'utf8')).toBe(text);

  // BSD patch needs the name unquoted and ended by a tab.
  for (const { path, patch } of trims) expect(patch).toContain(`--- a${path}\t\n+++ b${path}\t\n@@`);
  execaSync('patch', ['-p1', '-d', '/'], { input: trims.map(({ patch }) => patch).join('') });
  for (const name of Object.keys(files)) {
    const [, head = '', body = ''] = readFileSync(join(home, name), 'utf8').split('---');
    const fields = parse(head);
    expect(fields).toMatchObject({
      model: 'haiku',
      description: expect.stringMatching(/^.{150,250}(?<=work\.)$/),
    });
    expect(body).toContain('The body.');
    expect(`${fields.description} ${body.trim().split('\n').at(-1)}`).toBe(description);
  }
  expect(await planSkillTrims(project)).toEqual({ skills: [], saved: 0 });
});

test('without a client that works, the context is unknown and the rest is audited', async () => {
  const { configuration, problems, hooks } = await makeHome({
    '.claude/settings.json': stopHooks(commandHook('true')),
    '.claude/CLAUDE.md': 'Be brief',
  }).audit();
  expect([configuration.context_tokens, configuration.request_tokens, hooks]).toEqual([
    null,
    null,
    { Stop: 1 },
  ]);
  expect(problems).toEqual([expect.stringContaining('`claude --version` failed')]);
});

test('a list of skills over the client’s cap counts as sent, and trimming it is not advised', async () => {
  const skills = Array.from({ length: 100 }, (_, n) => [
    `.claude/skills/s${n}/SKILL.md`,
    skill(`description: ${'Some words. '.repeat(46).slice(0, 549)}`),
  ]);
  const { project } = makeHomeWithClient({
    ...Object.fromEntries(skills),
    '.claude/settings.json': { model: 'claude-fable-5-1' },
  });
  const { configuration, advice } = await auditWithAdvice(project, ALL_TIME);
  expect(configuration.skills).toBe(100);
  expect(configuration.skill_tokens).toBeLessThan(8000);
  expect(advice.map(({ kind }) => kind)).not.toContain('skills');
});

test('what the client sends counts, however its rules for loading differ from a guess', async () => {
  const { home } = makeHomeWithClient({
    '.claude/agents/long.md': skill(
      `name: long\ndescription: Examples:\\n\\n<example>${'word '.repeat(795)}</example>`,
    ),
    '.claude/rules/empty.md': '---\npaths: []\n---\nSent',
    '.claude/rules/commented.md': '---\npaths:\n  # the API\n  - "api/**"\n---\nNot sent',
    'shop/.claude/skills/top/SKILL.md': skill('name: Top Level\ndescription: At the top'),
    'shop/packages/web/AGENTS.md': 'For any agent',
  });
  execaSync('git', ['init', '--quiet', join(home, 'shop')]);
  const { files, skills } = (await auditMachine(join(home, 'shop/packages/web'), ALL_TIME)).context;
  expect(files.map(({ path }) => relative(home, path)).sort()).toEqual([
    '.claude/rules/empty.md',
    'shop/packages/web/AGENTS.md',
  ]);
  expect(skills).toMatchObject([
    { name: 'long', estimated_tokens: expect.closeTo(1000, -2) },
    { name: 'top', enabled: true },
  ]);
});

test('an audit runs no hook or server, and advises against only the parts that are not called', async () => {
  const call = { type: 'tool_use', id: 'call', name: 'Skill', input: { skill: 'deploy' } };
  const calling = JSON.stringify(reply('10:01', 'a')).replace('"content":[', `$&${JSON.stringify(call)},`);
  const typed = user(
    '10:02',
    '<command-message>git:ship</command-message>\n<command-name>/git:ship</command-name>',
  );
  const { home, project } = makeHomeWithClient({
    '.claude/projects/p/one.jsonl': `${calling}\n${jsonl(typed)}`,
    '.claude/projects/p/forked.jsonl': `${calling}\n`,
    '.claude/skills/idle/SKILL.md': skill(`description: ${'Idle. '.repeat(40)}`),
  });
  const ran = plantSetup(home, project);
  const { context, advice } = await auditWithAdvice(project, ALL_TIME);
  expect(ran()).toEqual([]);
  expect(Object.fromEntries(context.parts.map(({ name, uses }) => [name, uses]))).toMatchObject({
    deploy: 1,
    'git:ship': 1,
    idle: 0,
  });
  expect(context.parts.find(({ name }) => name === 'mail')?.estimated_tokens).toBeNull();
  const experiment = advice.find(({ kind }) => kind === 'unused_parts')?.steps[0]?.text ?? '';
  // The plugin is never called either, but it has a hook.
  expect(parse(experiment).candidates[0].without).toEqual({
    skills: ['idle', 'docs-api'],
    agents: ['reviewer'],
  });
});

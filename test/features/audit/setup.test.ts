import { readFileSync, symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { execaSync } from 'execa';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { projectSlug } from '../../../core/claude/transcripts/ledger.ts';
import { auditMachine } from '../../../features/audit/measure.ts';
import { planSkillTrims } from '../../../features/audit/trim-skills.ts';
import { ALL_TIME, commandHook, makeHome, stopHooks } from '../../support/audits.ts';
import { writeFiles } from '../../support/folders.ts';

const skill = (fields: string) => `---\n${fields}\n---\nThe body.\n`;

function homeWithPlugins(files: Record<string, string | object>) {
  const made = makeHome(files);
  const install = (name: string) => [`${name}@shop`, [{ scope: 'user', installPath: join(made.home, name) }]];
  const plugins = Object.fromEntries(['on', 'off'].map(install));
  writeFiles(made.home, {
    '.claude/plugins/installed_plugins.json': JSON.stringify({ version: 2, plugins }),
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
    'managed/CLAUDE.md': 'Company rules',
  });
  const scopes = async () => (await audit()).hook_census.map(({ scope }) => scope);
  expect(await scopes()).toEqual(['user', 'managed', 'managed']);
  expect(await audit()).toMatchObject({ retention_days: 7, context: { files: [{ scope: 'managed' }] } });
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
  const { home, audit } = makeHome({ '.claude/agents/a.md': skill('description: Helps') });
  symlinkSync('skills', join(home, '.claude/skills'));
  expect((await audit()).context.skills).toHaveLength(1);
});

test('in the home folder, the settings count once', async () => {
  const { home } = makeHome({
    '.claude/settings.json': stopHooks(commandHook('true')),
    '.claude/CLAUDE.md': 'Be brief',
  });
  const { hooks, context } = await auditMachine(home, ALL_TIME);
  expect([hooks, context.files.length]).toEqual([{ Stop: 1 }, 1]);
});

test('a broken file is named, and the rest is still audited', async () => {
  const { hooks, problems } = await makeHome({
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
  const { home, project, audit } = makeHome({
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
  expect(files.map(({ path, estimated_tokens }) => [relative(home, path), estimated_tokens])).toEqual([
    [`${memory}/MEMORY.md`, 200],
    ['.claude/style.md', 101],
    ['.claude/CLAUDE.md', 17],
    ['shop/.claude/rules/always.md', 3],
    ['shop/CLAUDE.md', 2],
  ]);
  expect(searched_only.map(({ path }) => relative(home, path)).sort()).toEqual([
    `${memory}/topic.md`,
    'lessons.md',
    'shop/.claude/rules/api.md',
  ]);
});

test('a huge CLAUDE.md is counted whole, with its imports', async () => {
  const text = `${'## Rule\n\n- one\n- two\n\n'.repeat(50_000)}@more.md\n`;
  const { files } = (await makeHome({ '.claude/CLAUDE.md': text, '.claude/more.md': 'More' }).audit())
    .context;
  expect(files.map(({ estimated_tokens }) => estimated_tokens)).toEqual([Math.ceil(text.length / 4), 1]);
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
  const { home, project } = makeHome({
    ...files,
    '.claude/skills/short/SKILL.md': skill('description: Short.'),
  });
  const trims = planSkillTrims(project);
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
  expect(planSkillTrims(project)).toEqual([]);
});

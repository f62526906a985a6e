// What the real client makes of a set-up in a trial, beside what it does every day.
import { generateKeyPairSync } from 'node:crypto';
import { cpSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, onTestFinished, test } from 'vitest';
import { inOrder, startScriptedApi, type ToolCall } from '../../../agents/claude/rehearsal/scripted-api.ts';
import { scriptedEnvironment } from '../../../agents/claude/session/environment.ts';
import { stageClient } from '../../../agents/claude/session/launch.ts';
import { runSession } from '../../../agents/claude/session/session.ts';
import { presentParts, readSetup } from '../../../agents/claude/setup/snapshot.ts';
import { withSetup } from '../../../agents/claude/setup/stage.ts';
import { settingsWithout, withoutOf } from '../../../agents/claude/setup/without.ts';
import { plainArm, type ArmSpec } from '../../../core/experiment/arm.ts';
import { untestedInPlugins, type Support } from '../../../features/apply/support.ts';
import { makeScratchFolder, openSandbox } from '../../../host/system/sandbox/folders.ts';
import { commandHook, makeHomeWithClient, stopHooks } from '../../support/audits.ts';
import { writeFiles } from '../../support/folders.ts';
import { described, GITHUB_TOKEN, installedPlugins, marksIn, mcpServer } from '../../support/own-setup.ts';
import { PREVIOUS_CLIENT } from '../../support/previous-client.ts';
import { bash, DONE } from '../../support/scripts.ts';
import { CURRENT_CLIENT } from '../../support/user.ts';

const MODEL = 'claude-fable-5-1';
const call = (name: string, input: Record<string, unknown>) => ({ name, input });

async function snapshotIn(project: string, choices: Partial<ArmSpec> = {}) {
  const sandbox = await openSandbox(project);
  const spec = { ...plainArm(MODEL), name: 'mine', setup: 'mine', ...choices } as ArmSpec;
  const { snapshot, setups } = await readSetup(sandbox, [spec], {});
  const arm = { ...plainArm(MODEL), name: 'mine', setup: setups.get('mine') };

  /** The requests of a trial, on a copy of the project, that makes these calls one by one. */
  async function trial(calls: ToolCall[], clientPath = CURRENT_CLIENT) {
    const api = await scripted(calls);
    const scratch = makeScratchFolder(sandbox);
    const workspace = { dir: join(scratch, 'work'), env: {}, readable: [], hidden: [], readOnly: [] };
    cpSync(project, workspace.dir, { recursive: true });
    await withSetup(snapshot, arm, project, (setup) =>
      runSession(
        stageClient({
          clientPath,
          arm,
          setup,
          sandbox,
          scratch,
          workspace,
          scriptedUrl: api.url,
          maxTurns: 20,
        }),
        {
          messages: ['Go'],
          approve: () => [],
          timeoutMs: 100_000,
          idleMs: 100_000,
        },
      ),
    );
    return { requests: api.requests, scratch };
  }
  return { snapshot, arm, trial, notCarried: snapshot.not_carried.join('\n') };
}

async function scripted(calls: ToolCall[]) {
  const api = await startScriptedApi(inOrder([...calls.map((each) => ({ tools: [each] })), DONE]));
  onTestFinished(() => api.close());
  return api;
}

/** The requests of a plain `claude` that makes these calls. */
async function plainSession(home: string, project: string, calls: ToolCall[], client = CURRENT_CLIENT) {
  const api = await scripted(calls);
  const flags = ['--model', MODEL, '--allowedTools', 'Read,Write,Bash', '-p', 'Go'];
  const env = scriptedEnvironment(api.url, home);
  await execa(client, flags, { cwd: project, env, extendEnv: false, stdin: 'ignore' });
  return api.requests;
}

test('no key reaches a snapshot, and what is left out for one is named', async () => {
  const { privateKey } = generateKeyPairSync('ed25519');
  const pem = String(privateKey.export({ type: 'pkcs8', format: 'pem' }));
  const leak = `\nPush with ${GITHUB_TOKEN}\nMARK_rest\n`;
  const { home, project } = makeHomeWithClient({
    '.claude/CLAUDE.md': `MARK_user${leak}`,
    '.claude/agents/review.md': described('reviewer') + leak,
    '.claude/skills/deploy/SKILL.md': described('deploy') + leak,
    '.claude/skills/deploy/id': pem,
    '.claude/skills/deploy/.env': 'PASSWORD=quince',
    '.claude/skills/deploy/steps.md': 'The steps.',
    'market/kit/.claude-plugin/plugin.json': { name: 'kit' },
    'market/kit/skills/lint/SKILL.md': described('lint'),
    'market/kit/push.sh': leak,
    'shop/src/CLAUDE.md': leak,
  });
  writeFiles(home, installedPlugins(home, ['kit'], stopHooks(commandHook(`notify ${GITHUB_TOKEN}`))));
  const der = privateKey.export({ type: 'pkcs8', format: 'der' });
  writeFileSync(join(home, '.claude/skills/deploy/raw'), der);

  const { snapshot, notCarried, trial } = await snapshotIn(project, { hooks: true });
  for (const secret of [GITHUB_TOKEN, der.toString('base64'), 'quince'])
    expect(JSON.stringify(snapshot)).not.toContain(secret);
  for (const line of [
    'Files that hold a key are left out: push.sh of the plugin kit, id of the skill deploy.',
    'is taken out of ~/.claude/CLAUDE.md, src/CLAUDE.md, the skill deploy, the agent reviewer.',
    'Files that are not text are left out: raw of the skill deploy.',
    'suggest a key are left out: ~/.claude/skills/deploy/.env.',
  ])
    expect(notCarried).toContain(line);
  expect(notCarried).toMatch(/No arm has the hook Stop \w+: it holds a key/);
  expect(JSON.stringify(snapshot)).toContain('The steps.');
  expect(marksIn((await trial([])).requests)).toEqual(['deploy', 'lint', 'rest', 'reviewer', 'user']);
});

describe.each([
  ['the present client', CURRENT_CLIENT],
  ['the previous client', PREVIOUS_CLIENT],
])('on %s', (_name, client) => {
  test('a subfolder’s CLAUDE.md and a rule with paths load when they do every day, and only once', async () => {
    const rule = (mark: string, paths: string) => `---\npaths: ${paths}\n---\nMARK_${mark}\n`;
    const { home, project } = makeHomeWithClient({
      '.claude/settings.json': { claudeMdExcludes: ['**/excluded.md'] },
      '.claude/rules/types.md': rule('types', '"web/**/*.{ts,tsx}, docs/**"'),
      'shop/CLAUDE.md': 'MARK_top',
      'shop/.claude/rules/sql.md': rule('sql', '\n  - "*.sql"'),
      'shop/.claude/rules/excluded.md': rule('excluded', '"*.sql"'),
      'shop/api/CLAUDE.md': `MARK_api\n\n@more.md\n\n<!-- MARK_comment -->\n\n${'A long line.\n'.repeat(2000)}MARK_end`,
      'shop/api/more.md': 'MARK_import',
      'shop/api/db/.claude/rules/keys.md': 'MARK_nested_rule',
      'shop/api/db/a.sql': 'x',
      'shop/api/a.py': 'x',
      'shop/web/CLAUDE.local.md': 'MARK_local',
      'shop/web/a.css': 'x',
      'shop/docs/a.txt': 'x',
    });
    const calls = [
      bash('ls api'),
      call('Read', { file_path: 'api/a.py' }),
      call('Read', { file_path: 'api/db/a.sql' }),
      ...(client === CURRENT_CLIENT ? [bash('head web/a.css')] : []),
      call('Write', { file_path: 'web/new.tsx', content: 'x' }),
    ];
    const { requests } = await (await snapshotIn(project)).trial(calls, client);
    expect(requests.map(marksIn)).toEqual((await plainSession(home, project, calls, client)).map(marksIn));
    expect(marksIn(requests.at(-1)).join(' ')).toBe('api end import local nested_rule sql top types');
    expect(JSON.stringify(requests.at(-1)).match(/MARK_api/g)).toHaveLength(1);
  });
});

test('parts with brackets, spaces and accents in their names reach a trial, and can be turned off', async () => {
  const { home, project } = makeHomeWithClient({
    '.claude/rules/app/[id].md': 'MARK_brackets',
    '.claude/rules/app/i.md': 'MARK_kept',
    '.claude/rules/tabs (old).md': 'MARK_parentheses',
    '.claude/rules/{a,b}.md': '---\npaths: "*.ts"\n---\nMARK_braces',
    '.claude/skills/ship it/SKILL.md': described('space'),
    '.claude/skills/ship it/notes/steps.md': 'MARK_beside',
    '.claude/skills/部署/SKILL.md': described('one'),
    '.claude/skills/测试/SKILL.md': described('other'),
  });
  const { snapshot, trial } = await snapshotIn(project);
  const { requests } = await trial([call('Skill', { skill: 'my:ship-it' })]);
  expect(marksIn(requests[0]).join(' ')).toBe('brackets kept one other parentheses space');
  expect(JSON.stringify(requests[1])).toMatch(/Base directory for this skill: \S+ship-it.*The body of space/);

  const without = withoutOf(snapshot.parts.filter(({ name }) => name !== 'app/i'));
  const { arm } = await snapshotIn(project, { without });
  writeFiles(home, { '.claude/settings.json': JSON.stringify(settingsWithout(arm.setup?.left_out ?? [])) });
  expect(marksIn(await plainSession(home, project, [call('Read', { file_path: 'a.ts' })]))).toEqual(['kept']);
  const { parts } = await presentParts({ projectDir: project, model: MODEL }, false);
  expect(parts.filter(({ kind }) => kind !== 'setting').map(({ name }) => name)).toEqual(['app/i']);
});

test('a plugin has its options and a data folder, and a server’s alwaysLoad holds for its stand-in', async () => {
  const option = { type: 'string', title: 'Title', description: 'Text' };
  const { home, project } = makeHomeWithClient({
    'market/kit/.claude-plugin/plugin.json': {
      name: 'kit',
      userConfig: {
        region: option,
        tone: { ...option, default: 'plain' },
        key: { ...option, sensitive: true },
      },
    },
    'market/kit/skills/lint/SKILL.md': `${described('lint')}In \${user_config.region}, \${CLAUDE_PLUGIN_DATA}.`,
    'market/kit/hooks/hooks.json': {
      hooks: { SessionStart: [{ hooks: [commandHook('echo Hook in $CLAUDE_PLUGIN_OPTION_REGION')] }] },
    },
    '.claude/plugins/data/kit-shop/greeting': 'Hello',
  });
  const log = join(home, 'log');
  const script = 'TOKEN="$(cat "$0/greeting") $1" exec "$2" "$3" db "$4"';
  const { command, args } = mcpServer('db', log);
  const words = ['${CLAUDE_PLUGIN_DATA}', '${user_config.region} ${user_config.tone}', command, args[0], log];
  writeFiles(home, {
    ...installedPlugins(home, ['kit'], { pluginConfigs: { 'kit@shop': { options: { region: 'eu' } } } }),
    'market/kit/.mcp.json': JSON.stringify({ db: { command: 'sh', args: ['-c', script, ...words] } }),
    '.claude.json': JSON.stringify({ mcpServers: { mail: { ...mcpServer('mail', log), alwaysLoad: true } } }),
  });

  const { trial, notCarried } = await snapshotIn(project, { hooks: true });
  const plant = bash('echo x > ../plugins/data/planted.js');
  const { requests, scratch } = await trial([call('Skill', { skill: 'kit:lint' }), plant]);
  for (const text of [
    'MARK_server_db Hello eu plain',
    'Hook in eu',
    `In eu, ${scratch}/plugins/data/kit-inline.`,
  ])
    expect(JSON.stringify(requests.at(-1))).toContain(text);
  expect(existsSync(join(scratch, 'plugins/data/planted.js'))).toBe(false);
  expect(notCarried).toMatch(/data folder starts empty: kit.*\n.*sensitive options are not set: key of kit/);
  expect(requests[0]?.body.tools?.map(({ name }) => name).filter((name) => name.startsWith('mcp__'))).toEqual(
    ['mcp__mail__send'],
  );
});

test('what the account’s feature flags add is named', async () => {
  const { project } = makeHomeWithClient({
    '.claude.json': {
      cachedGrowthBookFeatures: { tengu_birch_kettle: true, tengu_sage_compass2: { enabled: true } },
    },
    '.claude/settings.json': { advisorModel: 'fable' },
  });
  expect((await snapshotIn(project)).notCarried).toMatch(
    /feature flags, and so lacks the skill claude-code-docs.*the tool advisor/,
  );
});

test('apply knows what would go untested with a plugin', async () => {
  const hook = [{ hooks: [commandHook('true')] }];
  const { home, project } = makeHomeWithClient({
    'market/plain/skills/tidy/SKILL.md': described('other_name'),
    'market/start/skills/greet/SKILL.md': described('greet'),
    'market/start/hooks/hooks.json': { hooks: { SessionStart: hook } },
    'market/kit/skills/lint/SKILL.md': described('lint'),
    'market/kit/skills/release/SKILL.md': described('release', 'disable-model-invocation: true\n'),
    'market/kit/hooks/hooks.json': { hooks: { PreCompact: hook } },
    'market/kit/.lsp.json': {},
    'market/kit/.mcp.json': { db: { command: 'no-such-program' } },
  });
  writeFiles(home, installedPlugins(home, ['kit', 'plain', 'start']));
  async function untested(hooks: boolean, calls = {}) {
    const { arm: baseline } = await snapshotIn(project, { hooks });
    const candidate = { ...baseline, setup: { ...baseline.setup, left_out: baseline.setup?.parts } };
    const study = { plan: {}, trials: [{ arm: 'mine', calls }] };
    const { parts } = await presentParts({ projectDir: project, model: MODEL }, hooks);
    return untestedInPlugins({ baseline, candidate, study } as Support, parts);
  }
  const kit = expect.stringContaining(
    'kit also ends its PreCompact hook, its language servers, its command /kit:release and the MCP server plugin:kit:db,',
  );
  expect(await untested(false)).toEqual([
    kit,
    expect.stringContaining('start also ends its SessionStart hook,'),
  ]);
  expect(await untested(true)).toEqual([kit]);
  expect((await untested(true, { 'failed hook': 1 })).at(-1)).toContain('start also ends its hooks');
});

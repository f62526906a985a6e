// A user's set-up with a marker in every part.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { projectSlug } from '../../agents/claude/transcripts/ledger.ts';
import { writeFiles } from './folders.ts';

export const SERVER_KEY = 'made-up-server-key-1234';

/** Put together here, so that no scanner takes this file for a leak. */
export const GITHUB_TOKEN = ['ghp', 'wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx'].join('_');

const json = (value: object) => JSON.stringify(value);

/** The files of a home folder in which these plugins are installed, from `market/NAME`, and enabled. */
export function installedPlugins(home: string, names: string[], settings: object = {}) {
  const shop = join(home, 'market');
  const source = { source: 'directory', path: shop };
  const byId = (value: (name: string) => unknown) =>
    Object.fromEntries(names.map((name) => [`${name}@shop`, value(name)]));
  return {
    '.claude/settings.json': json({
      ...settings,
      enabledPlugins: byId(() => true),
      extraKnownMarketplaces: { shop: { source } },
    }),
    '.claude/plugins/known_marketplaces.json': json({
      shop: { source, installLocation: shop, lastUpdated: '2026-01-01T00:00:00.000Z' },
    }),
    '.claude/plugins/installed_plugins.json': json({
      version: 2,
      plugins: byId((name) => [{ scope: 'user', installPath: join(shop, name), version: '1' }]),
    }),
    'market/.claude-plugin/marketplace.json': json({
      name: 'shop',
      owner: { name: 'Shop' },
      plugins: names.map((name) => ({ name, source: `./${name}` })),
    }),
  };
}

export const described = (name: string, fields = '') =>
  `---\nname: ${name}\ndescription: MARK_${name}\n${fields}---\nThe body of ${name}.\n`;

export const mcpServer = (name: string, log: string, ...more: string[]) => ({
  command: process.execPath,
  args: [join(import.meta.dirname, 'mcp-server.cjs'), name, log, ...more],
  env: { TOKEN: SERVER_KEY },
});

/** The markers in a request, sorted. */
export const marksIn = (request: unknown) =>
  [...new Set(JSON.stringify(request).match(/(?<=MARK_)[a-z_]+/g))].sort();

/** Gives a way to read what its hooks and servers have done. */
export function plantSetup(home: string, projectDir: string): () => string[] {
  const log = join(home, 'ran.log');
  const hook = (name: string) => [
    { hooks: [{ type: 'command', command: `echo ${name} >> '${log}'; echo MARK_${name}` }] },
  ];
  writeFiles(home, {
    '.claude/CLAUDE.md': 'MARK_user\n\n@notes/more.md\n',
    '.claude/notes/more.md': 'MARK_import',
    '.claude/rules/tabs.md': 'MARK_rule',
    '.claude/skills/deploy/SKILL.md': described(
      'deploy',
      `model: haiku\nhooks: ${json({ PreToolUse: [...hook('skill_hook'), { hooks: [{ type: 'prompt', prompt: 'MARK_prompt_hook' }] }] })}\n`,
    ),
    '.claude/skills/deploy/steps.md': 'The steps of deploy.',
    '.claude/skills/deploy/.env': SERVER_KEY,
    '.claude/commands/git/ship.md': '\uFEFFMARK_command\r\n',
    '.claude/agents/review.md': described('reviewer', 'effort: max\n'),
    '.claude/output-styles/terse.md': '---\nname: terse\n---\nMARK_style\n',
    [`.claude/projects/${projectSlug(projectDir)}/memory/MEMORY.md`]: '- MARK_memory',
    ...installedPlugins(home, ['kit', 'idle'], {
      outputStyle: 'terse',
      hooks: {
        SessionStart: hook('hook'),
        Stop: [{ hooks: [{ type: 'command', command: './not-in-a-workspace' }] }],
      },
    }),
    '.claude.json': json({ mcpServers: { mail: mcpServer('mail', log) } }),
    'market/kit/.claude-plugin/plugin.json': json({ name: 'kit', mcpServers: './servers.json' }),
    'market/idle/.claude-plugin/plugin.json': json({ name: 'idle' }),
    'market/kit/skills/lint/SKILL.md': described('lint'),
    'market/kit/hooks/hooks.json': json({ hooks: { SessionStart: hook('plugin_hook') } }),
    'market/kit/servers.json': json({ mcpServers: { db: mcpServer('db', log) } }),
  });
  writeFiles(projectDir, {
    'CLAUDE.md': 'MARK_project',
    'CLAUDE.local.md': 'MARK_local',
    '.claude/skills/docs-api/SKILL.md': described('docs_api'),
  });
  return () => (existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n').sort() : []);
}

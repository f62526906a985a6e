// What the user's own Codex sessions have: their model and effort, their AGENTS.md files and their skills.
import { existsSync, readFileSync, realpathSync, symlinkSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import * as z from 'zod';
import { ExplainedError } from '../../core/errors.ts';
import type { ArmSpec } from '../../core/experiment/arm.ts';
import { ArmSetup } from '../../core/experiment/parts/setup.ts';
import { hashValue } from '../../core/hash.ts';
import { estimateTokens, SetupPart, skillFolderName, Snapshot, StoredPart } from '../../core/setup/parts.ts';
import { listFolder } from '../../host/system/files.ts';
import { isWithin } from '../../host/system/paths.ts';
import { openSandbox, withScratch, type Sandbox } from '../../host/system/sandbox/folders.ts';
import { plainText } from '../../host/system/text-edit.ts';
import type { CurrentSetting, KnownSetup } from '../agent.ts';
import {
  copyOf,
  describeSkipped,
  fromHome,
  textFile,
  withoutKeys,
  type Skipped,
} from '../shared/carried-files.ts';
import type { Client } from '../shared/executables.ts';
import { askCodex, Config, listModels, listSkills } from './app-server.ts';
import { executables } from './executables.ts';
import {
  askInUsersFolder,
  codexHome,
  configFile,
  inOwnFolder,
  ownFolderIn,
  SCRIPTED_PROVIDER,
  scriptedProvider,
} from './folders.ts';
import { inOrder, startScriptedApi } from './scripted-api.ts';

const Chosen = z.object({ model: z.string().nullish(), model_reasoning_effort: z.string().nullish() });

export async function currentSetting(projectDir: string): Promise<CurrentSetting> {
  return askInUsersFolder(await executables.locate(), async (server) => {
    const [{ config }, models] = await Promise.all([
      server.call('config/read', { cwd: projectDir }, Config),
      listModels(server),
    ]);
    const chosen = Chosen.parse(config);
    const listed = models.find(({ model, isDefault }) => (chosen.model ? model === chosen.model : isDefault));
    const model = chosen.model ?? listed?.model;
    if (!model)
      throw new ExplainedError({
        problem: 'Codex did not say which model it uses.',
        remedy: `Set model in ${configFile()}.`,
      });
    return { model, effort: chosen.model_reasoning_effort ?? listed?.defaultReasoningEffort ?? null };
  });
}

export async function readSetup(
  sandbox: Sandbox,
  arms: [ArmSpec, ...ArmSpec[]],
  { client, earlier }: KnownSetup,
) {
  const snapshot = earlier?.snapshot ?? (await takeSnapshot(sandbox, client));
  const { everyday_tokens, not_carried, days_of_use } = snapshot;
  const parts = snapshot.parts.map((part) => SetupPart.parse(part));
  const share: ArmSetup = { parts, left_out: [], live: [], everyday_tokens, not_carried, days_of_use };
  return {
    snapshot,
    setups: new Map(arms.filter(({ setup }) => setup === 'mine').map(({ name }) => [name, share])),
  };
}

export async function presentParts(where: { projectDir: string; client?: Client | undefined }) {
  const { parts, everyday_tokens } = await takeSnapshot(await openSandbox(where.projectDir), where.client);
  return { parts, tokens: everyday_tokens };
}

async function takeSnapshot(sandbox: Sandbox, known: Client | undefined): Promise<Snapshot> {
  const { projectDir } = sandbox;
  const client = known ?? (await executables.locate({ rehearsal: true }));
  const [config, skills] = await askInUsersFolder(client, (server) =>
    Promise.all([
      server.call('config/read', { cwd: projectDir, includeLayers: true }, Config),
      listSkills(server, projectDir),
    ]),
  );
  const skipped: Skipped = { tooLarge: new Set(), likelyKeys: [] };
  const folders = new Set<string>();
  const ofSkills = skills
    .filter(({ enabled, scope }) => enabled && scope !== 'system')
    .map(({ name, path }) => {
      let folder = skillFolderName(name);
      // Codex offers both of two skills that share a name.
      while (folders.has(folder)) folder += '_';
      folders.add(folder);
      const to = join('skills', folder);
      // A skill that is the project itself would bring the answer with it.
      const beside = isWithin(realpathSync(dirname(path)), projectDir)
        ? {}
        : copyOf(dirname(path), to, ['SKILL.md'], skipped);
      const files = { ...beside, [join(to, 'SKILL.md')]: textFile(readFileSync(path, 'utf8')) };
      return {
        kind: 'skill' as const,
        name,
        files,
        // Current models are told only a skill's name and place.
        tokens: estimateTokens(`- ${name}: (file: ${to}/SKILL.md)`),
        hash: hashValue(['skill', name, files]).slice(0, 32),
      };
    });
  const { parts, notCarried } = await withoutKeys([
    ...(await instructions(client, sandbox, config)),
    ...ofSkills,
  ]);
  return {
    format: 1,
    parts,
    plugins: [],
    tools: [],
    has_hooks: false,
    everyday_tokens: parts.reduce((sum, { tokens }) => sum + tokens, 0),
    days_of_use: 0,
    not_carried: [...notCarried, ...describeSkipped(skipped), ...leftOut(config, projectDir)],
  };
}

const NOTES = ['AGENTS.md', 'AGENTS.override.md'];
const ABOUT_NOTES = ['project_doc_max_bytes', 'project_doc_fallback_filenames', 'project_root_markers'];

/** Codex names the files when a thread starts. It is started in a new folder, where it has none of the user's servers. */
function instructions(client: Client, sandbox: Sandbox, { config }: Config): Promise<StoredPart[]> {
  const { projectDir } = sandbox;
  return withScratch(sandbox, async (scratch) => {
    const api = await startScriptedApi(inOrder([]));
    const settings = Object.fromEntries(
      ABOUT_NOTES.flatMap((key) =>
        config[key] === null || config[key] === undefined ? [] : [[key, config[key]]],
      ),
    );
    const invocation = inOwnFolder(client, scratch, projectDir, {
      ...settings,
      ...scriptedProvider(api.url),
      sandbox_mode: 'danger-full-access',
    });
    const own = ownFolderIn(scratch);
    for (const name of NOTES)
      if (existsSync(join(codexHome(), name))) symlinkSync(join(codexHome(), name), join(own, name));
    const { instructionSources } = await askCodex(invocation, (server) =>
      server.call(
        'thread/start',
        { ephemeral: true, modelProvider: SCRIPTED_PROVIDER },
        z.object({ instructionSources: z.array(z.string()) }),
      ),
    ).finally(() => api.close());

    // The project's files share one allowance of bytes, and Codex drops the rest.
    let bytesLeft = z.number().catch(Infinity).parse(config['project_doc_max_bytes']);
    return instructionSources.map((source): StoredPart => {
      const isProjects = !isWithin(own, source);
      const path = isProjects ? source : join(codexHome(), basename(source));
      const bytes = readFileSync(path).subarray(0, isProjects ? bytesLeft : undefined);
      if (isProjects) bytesLeft -= bytes.length;
      const text = plainText(bytes.toString()).trim();
      const name = isProjects ? relative(projectDir, path) : fromHome(path);
      return {
        kind: 'instructions',
        name,
        path,
        text,
        tokens: estimateTokens(text),
        hash: hashValue(['instructions', name, text]).slice(0, 32),
      };
    });
  });
}

/** Those that a trial has too, or that make no difference to a model. */
const CARRIED_OR_IDLE = new Set([
  ...ABOUT_NOTES,
  ...'model model_reasoning_effort model_provider skills mcp_servers plugins projects tui notice history analytics feedback file_opener check_for_update_on_startup cli_auth_credentials_store mcp_oauth_credentials_store'.split(
    ' ',
  ),
]);

/** In sentences, what the user's sessions have and no trial does. */
function leftOut({ layers }: Config, projectDir: string): string[] {
  const files = layers
    .filter(({ name, disabledReason }) => ['user', 'project'].includes(name.type) && !disabledReason)
    .map(({ config }) => config);
  const keysIn = (of: (file: Record<string, unknown>) => unknown) => [
    ...new Set(files.flatMap((file) => Object.keys(Object(of(file)) as object))),
  ];
  const present = (name: string) =>
    [codexHome(), join(projectDir, '.codex')].some(
      (folder) =>
        existsSync(join(folder, name)) && (name.includes('.') || listFolder(join(folder, name)).length > 0),
    );
  const lists: [what: string, names: string[]][] = [
    ['MCP servers', keysIn((file) => file['mcp_servers'])],
    ['plugins', keysIn((file) => file['plugins'])],
    ['files', ['rules', 'hooks.json', 'memories', 'agents'].filter(present)],
    ['settings', keysIn((file) => file).filter((key) => !CARRIED_OR_IDLE.has(key))],
  ];
  return [
    ...lists.flatMap(([what, names]) =>
      names.length > 0 ? `Codex's trials do without these ${what} of yours: ${names.join(', ')}.` : [],
    ),
    "Codex's subagents, apps, web search and image generation are off in a trial.",
  ];
}

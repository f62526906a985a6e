import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ExplainedError } from '../../../core/errors.ts';
import type { ArmSetting } from '../../../core/experiment/arm.ts';
import type { Snapshot } from '../../../core/setup/parts.ts';
import { listFolder } from '../../../host/system/files.ts';
import { writeCarriedFiles } from '../../shared/carried-files.ts';
import type { CarriedSetup } from '../session/flags.ts';
import { shareOf, type Share } from './choose.ts';
import { isProgram, listServers, PLUGIN_MANIFEST } from './servers.ts';
import { serveStandIns } from './stand-in.ts';

/** An arm's share of the set-up, with its servers ready. */
export interface OpenSetup extends Share {
  /** For `--mcp-config`. A live server's may hold keys. */
  servers: Record<string, unknown>;
}

/** Serves an arm's stand-ins for as long as `work` takes. An arm without a set-up gets undefined. */
export async function withSetup<Result>(
  snapshot: Snapshot | undefined,
  arm: ArmSetting,
  projectDir: string,
  work: (setup: OpenSetup | undefined) => Promise<Result>,
): Promise<Result> {
  if (!arm.setup) return work(undefined);
  if (!snapshot) throw new Error('The run has no snapshot of the set-up.');
  const share = shareOf(snapshot, arm.setup, arm.settings);
  const live = Object.fromEntries(
    share.live.map((name) => [name, liveDefinition(name, snapshot, projectDir)]),
  );
  const standIns = await serveStandIns(share.recordings);
  try {
    return await work({ ...share, servers: { ...standIns.definitions, ...live } });
  } finally {
    await standIns.close();
  }
}

function liveDefinition(name: string, { plugins }: Snapshot, projectDir: string) {
  // The user has named it, and the snapshot found it enabled.
  const servers = listServers(projectDir, plugins, { enabledMcpjsonServers: [name] });
  const definition = servers.find((server) => server.name === name)?.definition;
  if (!definition) {
    throw new ExplainedError({
      problem: `The MCP server ${name} is under live_mcp, and is no longer set up here.`,
      remedy: 'Put it back and run again, or give the run up with `calibrate cancel`.',
    });
  }
  const [, option] = /\$\{user_config\.(\w+)\}/.exec(JSON.stringify(definition)) ?? [];
  if (option) {
    throw new ExplainedError({
      problem: `The MCP server ${name} is under live_mcp, and needs its plugin's option "${option}", which is not set or is kept with your login.`,
      remedy: 'Give the run up with `calibrate cancel`, and take the server out of live_mcp.',
    });
  }
  if (!isProgram(definition)) return definition;
  // In the workspace, a relative path would run what the model wrote, outside the sandbox.
  const args = ['-c', 'cd "$0" && exec "$@"', projectDir, definition.command, ...definition.args];
  return { ...definition, command: '/bin/sh', args };
}

/** The model may read `notesDir`, and must not be able to read `serversFile`. */
export function layOutSetup(
  { files, servers, settings, tools }: OpenSetup,
  notesDir: string,
  serversFile: string,
): CarriedSetup {
  const write = (path: string, content: string | Buffer, mode: number) => {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode });
  };
  writeCarriedFiles(notesDir, files);
  const pluginDirs = listFolder(join(notesDir, 'plugins')).map((name) => {
    const manifest = join(notesDir, 'plugins', name, PLUGIN_MANIFEST);
    if (!existsSync(manifest)) write(manifest, JSON.stringify({ name }), 0o644);
    return join(notesDir, 'plugins', name);
  });
  write(serversFile, JSON.stringify({ mcpServers: servers }), 0o600);
  return { tools, settings, pluginDirs, serversFile, servers: Object.keys(servers) };
}

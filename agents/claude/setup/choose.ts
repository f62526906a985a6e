// What each arm has of a snapshot, and what a trial of it is given.
import type { Arm, ArmSpec } from '../../../core/experiment/arm.ts';
import type { Settings } from '../../../core/experiment/parts/part.ts';
import { hookCommands } from '../../../core/experiment/parts/settings.ts';
import { runsHooks, type ArmSetup } from '../../../core/experiment/parts/setup.ts';
import {
  SetupPart,
  type OnDemand,
  type Recording,
  type Snapshot,
  type StoredPart,
} from '../../../core/setup/parts.ts';
import { withFields } from './front-matter.ts';
import { mergeSettings, partsLeftOut, partsNamed } from './without.ts';

/** `replaced` has the paths of the files for which the arm's `claude_md` stands in. */
export function chooseParts(
  { parts: all }: Pick<Snapshot, 'parts'>,
  {
    name,
    without = {},
    hooks = false,
    live_mcp = [],
  }: Pick<ArmSpec, 'name' | 'without' | 'hooks' | 'live_mcp'>,
  replaced: string[] = [],
): Pick<ArmSetup, 'parts' | 'left_out' | 'live'> {
  const isCarried = ({ lacking, kind, path = '' }: StoredPart) =>
    lacking === undefined && (hooks || kind !== 'hook') && !replaced.includes(path);
  const leftOut = partsLeftOut(all, without, name).filter(isCarried);
  const parts = all.filter((part) => isCarried(part) && !leftOut.includes(part));
  const live = partsNamed(all, 'mcp', live_mcp, `${name}, live_mcp`).filter((server) =>
    parts.includes(server),
  );
  return {
    parts: parts.map((part) => SetupPart.parse(part)),
    left_out: leftOut.map((part) => SetupPart.parse(part)),
    live: [...new Set(live.map((server) => server.name))].sort(),
  };
}

/** What one trial is given of the user's set-up. */
export interface Share {
  instructions: string[];
  onDemand: (OnDemand & { text: string })[];
  files: NonNullable<StoredPart['files']>;
  settings: Settings;
  recordings: Record<string, Recording>;
  live: string[];
  tools: string[];
}

export function shareOf(
  snapshot: Snapshot,
  setup: Pick<ArmSetup, 'parts' | 'live' | 'tools'>,
  own: Arm['settings'],
): Share {
  const stored = new Map(snapshot.parts.map((part) => [part.hash, part]));
  const parts = setup.parts.map(({ hash, name }) => {
    const part = stored.get(hash);
    if (!part) throw new Error(`The snapshot of the set-up has no ${name}.`);
    return part;
  });
  const hooksRun = runsHooks(setup);
  const files = parts
    .flatMap(({ kind, files: own = {} }) => Object.entries(own).map(([path, file]) => ({ kind, path, file })))
    .map(({ kind, path, file }) => {
      const mayHaveHooks = !hooksRun && ['skill', 'agent'].includes(kind) && /^hooks\s*:/m.test(file.content);
      const content =
        mayHaveHooks && path.endsWith('.md') ? withFields(file.content, { hooks: undefined }) : file.content;
      return [path, { ...file, content }] as const;
    });
  const noHooks = hooksRun || hookCommands(own).length > 0 ? [] : [{ disableAllHooks: true }];
  return {
    instructions: parts.flatMap(({ text, on_demand }) => (on_demand ? [] : (text ?? []))),
    onDemand: parts.flatMap(({ text = '', on_demand }) => (on_demand ? { ...on_demand, text } : [])),
    files: Object.fromEntries(files),
    settings: mergeSettings([...parts.map(({ settings = {} }) => settings), ...noHooks]),
    recordings: Object.fromEntries(
      parts.flatMap(({ name, recording }) =>
        recording && !setup.live.includes(name) ? [[name, recording]] : [],
      ),
    ),
    live: setup.live,
    tools: setup.tools ?? snapshot.tools,
  };
}

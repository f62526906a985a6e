import * as z from 'zod';
import { plural } from '../text.ts';

const NOUNS = {
  instructions: ['CLAUDE.md file', 'CLAUDE.md files'],
  rule: ['rule', 'rules'],
  memory: ['memory', 'memories'],
  skill: ['skill', 'skills'],
  agent: ['agent', 'agents'],
  plugin: ['plugin', 'plugins'],
  mcp: ['MCP server', 'MCP servers'],
  style: ['output style', 'output styles'],
  hook: ['hook', 'hooks'],
  setting: ['setting', 'settings'],
} as const;
export type PartKind = keyof typeof NOUNS;
const KINDS = Object.keys(NOUNS) as PartKind[];

/** Instructions that are loaded once the model touches a file in `folder`, and one that matches `paths` if there are any. */
export const OnDemand = z.object({ folder: z.string(), paths: z.array(z.string()).optional() });
export type OnDemand = z.infer<typeof OnDemand>;

/** One thing that `claude` loads for a user. A command counts as a skill, since the model is offered both alike. */
export const SetupPart = z.object({
  kind: z.enum(KINDS),
  /** As the client names it. */
  name: z.string(),
  /** NAME@MARKETPLACE, for a plugin and for all that it brings. */
  plugin: z.string().optional(),
  /** Of a file of instructions. */
  path: z.string().optional(),
  on_demand: OnDemand.optional(),
  /** What it adds to every turn. A plugin's own is 0, since its skills, agents and servers are parts too. */
  tokens: z.number(),
  /** Of all that a trial is given of it. */
  hash: z.string(),
  /** Of a plugin: what turning it off would also end, and no trial is sure to run. */
  untested: z.array(z.string()).optional(),
  /** How often the user's own sessions called it. */
  uses: z.number().optional(),
});
export type SetupPart = z.infer<typeof SetupPart>;
export type NamedPart = Pick<SetupPart, 'kind' | 'name' | 'plugin' | 'path'>;

/** What an MCP server said of itself. */
export const Recording = z.object({
  instructions: z.string().optional(),
  tools: z.array(z.looseObject({ name: z.string() })),
  /** From the server's definition: whether its tools are described on every turn. */
  alwaysLoad: z.boolean().optional(),
});
export type Recording = z.infer<typeof Recording>;

/** A part, with what a trial is given of it. */
export const StoredPart = SetupPart.extend({
  text: z.string().optional(),
  /** The files that `text` holds too. */
  imports: z.array(z.string()).optional(),
  /** By their paths in the folder that a trial is given. */
  files: z
    .record(
      z.string(),
      z.object({ content: z.string(), encoding: z.enum(['utf8', 'base64']), runs: z.boolean() }),
    )
    .optional(),
  settings: z.record(z.string(), z.unknown()).optional(),
  recording: Recording.optional(),
  /** Why a trial cannot have it, worded to follow "it". */
  lacking: z.string().optional(),
});
export type StoredPart = z.infer<typeof StoredPart>;

/** A run's `setup.json`: the user's set-up as the run began. */
export const Snapshot = z.object({
  format: z.literal(1),
  parts: z.array(StoredPart),
  /** Where a live server's definition is read from. The definition may hold keys, so it is not stored. */
  plugins: z.array(z.object({ id: z.string(), name: z.string(), root: z.string() })),
  /** The user's hooks are stored only if an arm runs them. */
  has_hooks: z.boolean(),
  /** In sentences, what no trial has. */
  not_carried: z.array(z.string()),
  /** The client's own tools, as an everyday session has them. */
  tools: z.array(z.string()),
  /** The first request of a plain `claude`. */
  everyday_tokens: z.number(),
  /** The days of transcripts that `uses` counts. */
  days_of_use: z.number(),
});
export type Snapshot = z.infer<typeof Snapshot>;

/** The plugin that brings the user's own skills and agents into a trial. The client puts its name before theirs. */
export const OWN_PLUGIN = 'my';

/** In a plugin the client turns any other character of a skill's name into a dash, so that two names could become one. */
export const skillFolderName = (name: string) =>
  name.replace(/[ .]/g, '-').replace(/[^\w-]/gu, (character) => `-${character.codePointAt(0)?.toString(36)}`);

/** What a trial may call a skill or an agent. */
export const namesInTrial = ({ name, plugin }: NamedPart) =>
  plugin ? [name] : [name, skillFolderName(name)].map((each) => `${OWN_PLUGIN}:${each}`);

/** Among a trial's calls, those of a hook that ended in an error. */
export const FAILED_HOOK = 'failed hook';

/** The name of the part that stands for the hooks in a skill's own file. */
export const hooksInside = (skill: string) => `inside the skill ${skill}`;

export const nameOf = ({ kind, name }: NamedPart) =>
  kind === 'memory' ? 'the memory' : kind === 'instructions' ? name : `the ${NOUNS[kind][0]} ${name}`;

/** Such as "2 rules, memory and 14 skills". */
export function countParts(parts: NamedPart[]): string {
  const counts = KINDS.flatMap((kind) => {
    const ofKind = parts.filter((part) => part.kind === kind);
    if (ofKind.length === 0) return [];
    if (kind === 'instructions' && ofKind.some(({ name }) => /AGENTS[\w.]*\.md$/.test(name)))
      return plural(ofKind.length, 'file of instructions', 'files of instructions');
    return kind === 'memory' ? kind : plural(ofKind.length, NOUNS[kind][0], NOUNS[kind][1]);
  });
  return inWords(counts) || 'nothing';
}

/** By name, as far as a line can hold them. What a plugin brings goes under the plugin's name. */
export function nameParts(parts: NamedPart[], most = 6): string {
  const plugins = parts.filter(({ kind }) => kind === 'plugin').map(({ plugin }) => plugin);
  const own = parts.filter(({ kind, plugin }) => kind === 'plugin' || !plugins.includes(plugin));
  if (own.length <= 3) return inWords(own.map(nameOf));
  const rest = own.length > most ? [`${own.length - most} more`] : [];
  return `${countParts(own)} (${inWords([...own.slice(0, most).map(({ name }) => name), ...rest])})`;
}

const inWords = (items: string[]) => new Intl.ListFormat('en-GB').format(items);

/** A part's tokens or calls, with those of all that it brings if it is a plugin. */
export function totalOf<Part extends NamedPart>(
  part: Part,
  all: Part[],
  count: (part: Part) => number,
): number {
  const members = part.kind === 'plugin' ? all.filter(({ plugin }) => plugin === part.plugin) : [part];
  return members.reduce((sum, member) => sum + count(member), 0);
}

/** How the client writes a server's name in the names of its tools. */
export const toolPrefixOf = (server: string) => `mcp__${server.replace(/[^\w-]/g, '_')}__`;

/** How many of these calls were for a part. Undefined for a part that is read and never called. */
export function callsFor(part: NamedPart, calls: Record<string, number>): number | undefined {
  const { kind, name } = part;
  const sum = (isFor: (call: string) => boolean) =>
    Object.entries(calls).reduce((total, [call, count]) => total + (isFor(call) ? count : 0), 0);
  if (kind === 'mcp') return sum((call) => call.startsWith(`mcp ${toolPrefixOf(name)}`));
  if (kind !== 'skill' && kind !== 'agent') return kind === 'plugin' ? 0 : undefined;
  // The client also finds a plugin's skill by its bare name.
  const names = [name, ...namesInTrial(part), ...(kind === 'skill' ? [name.replace(/^[^:]*:/, '')] : [])];
  return sum((call) => names.some((each) => call === `${kind} ${each}`));
}

/** For each of these plugins, a sentence on what would go with it untested. */
export function untestedLosses(parts: (NamedPart & Pick<SetupPart, 'untested'>)[]): string[] {
  return parts.flatMap(({ untested = [], ...plugin }) =>
    untested.length > 0
      ? `Turning off ${nameOf(plugin)} also ends ${inWords(untested)}, which a trial cannot be relied on to test.`
      : [],
  );
}

/** All that a model could read of a snapshot. `notes` are about this project, as skills mostly are not. */
export function textsOf({ parts }: Snapshot): { part: StoredPart; text: string; isNotes: boolean }[] {
  return parts
    .filter(({ lacking }) => lacking === undefined)
    .map((part) => {
      const files = Object.values(part.files ?? {}).filter(({ encoding }) => encoding === 'utf8');
      const served = part.recording && [
        part.recording.instructions,
        ...part.recording.tools.map((tool) => tool['description']),
      ];
      const texts = [part.text, ...files.map(({ content }) => content), ...(served ?? [])];
      return {
        part,
        text: texts.filter((text) => typeof text === 'string').join('\n'),
        isNotes: part.text !== undefined,
      };
    });
}

/** What a snapshot tells the model on every turn: its files of instructions, and its output style. */
export const notesOf = (snapshot: Snapshot) =>
  textsOf(snapshot).flatMap(({ part, text, isNotes }) => (isNotes || part.kind === 'style' ? text : []));

export const BYTES_PER_TOKEN = 4;

export function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);
}

// Which parts of a set-up an arm does without, and the client's own settings that turn them off.
import { closest } from 'fastest-levenshtein';
import picomatch from 'picomatch';
import { InputError, type Cause } from '../../../core/errors.ts';
import { valueAt, type Settings, type Wanted } from '../../../core/experiment/parts/part.ts';
import { swapItems } from '../../../core/experiment/parts/settings.ts';
import { Without } from '../../../core/experiment/parts/setup.ts';
import { isMapping } from '../../../core/input/tidy.ts';
import { hooksInside, nameOf, type NamedPart, type PartKind } from '../../../core/setup/parts.ts';

const KEYS = { skills: 'skill', agents: 'agent', rules: 'rule', plugins: 'plugin', mcp: 'mcp' } as const;

/** The client has no setting that turns off one skill of a plugin, so no verdict about that could be applied. */
export const canTurnOff = ({ kind, plugin }: NamedPart) =>
  kind === 'skill' ? plugin === undefined : ['agent', 'rule', 'plugin', 'mcp', 'memory'].includes(kind);

/** The parts of one kind that these names or patterns mean. Throws for one that means none. */
export function partsNamed<Part extends NamedPart>(
  parts: Part[],
  kind: PartKind,
  names: string[],
  where: string,
) {
  const ofKind = parts.filter((part) => part.kind === kind);
  const spellings = ({ name, plugin }: Part) =>
    kind === 'plugin' ? [name, plugin ?? name] : kind === 'rule' ? [name, `${name}.md`] : [name];
  const faults: Cause[] = [];
  const found = names.flatMap((asked) => {
    const fits = picomatch(asked, { bash: true, nocase: true, nonegate: true, dot: true });
    // A name with brackets is also a pattern, which may fit other names.
    const exact = ofKind.filter((part) => spellings(part).includes(asked));
    const meant =
      exact.length > 0 ? exact : ofKind.filter((part) => spellings(part).some((name) => fits(name)));
    const [inPlugin] = meant;
    if (meant.some(canTurnOff)) return meant.filter(canTurnOff);
    const known = ofKind.map(({ name }) => name);
    faults.push(
      inPlugin
        ? {
            problem: `${where}: ${nameOf(inPlugin)} belongs to a plugin, and Claude Code cannot turn it off by itself.`,
            remedy: `Write plugins: [${inPlugin.plugin?.split('@')[0]}] instead.`,
          }
        : {
            problem: `${where}: your set-up has nothing called "${asked}".`,
            remedy: `${known.length > 0 ? `The nearest is "${closest(asked, known)}".` : 'It has none of that kind.'} If \`calibrate apply\` has turned it off, \`calibrate apply --undo\` brings it back.`,
          },
    );
    return [];
  });
  if (faults.length > 0) throw new InputError(...faults);
  return found;
}

/** The parts that `without` names, and all that the named plugins bring. */
export function partsLeftOut<Part extends NamedPart>(parts: Part[], without: Without, arm: string): Part[] {
  const named = [
    ...Object.entries(KEYS).flatMap(([key, kind]) =>
      partsNamed(parts, kind, without[key as keyof typeof KEYS] ?? [], `${arm}, without.${key}`),
    ),
    ...(without.memory ? partsNamed(parts, 'memory', ['memory'], `${arm}, without`) : []),
  ];
  const plugins = named.filter(({ kind }) => kind === 'plugin').map(({ plugin }) => plugin);
  const hooks = named.filter(({ kind }) => kind === 'skill').map(({ name }) => hooksInside(name));
  return parts.filter(
    (part) =>
      named.includes(part) ||
      plugins.includes(part.plugin) ||
      (part.kind === 'hook' && hooks.includes(part.name)),
  );
}

/** The `without` that names just these parts. */
export function withoutOf(parts: NamedPart[]): Without {
  const named = Object.entries(KEYS)
    .map(([key, kind]) => [key, parts.filter((part) => part.kind === kind).map(({ name }) => name)] as const)
    .filter(([, names]) => names.length > 0);
  return {
    ...Object.fromEntries(named),
    ...(parts.some(({ kind }) => kind === 'memory') && { memory: true }),
  };
}

/** The keys that turn these parts off, in a settings file that now holds `present`. No file is touched. */
export function keysToTurnOff(parts: NamedPart[], present: Settings = {}): Wanted[] {
  const plugins = parts.filter(({ kind }) => kind === 'plugin').map(({ plugin }) => plugin);
  const of = (kind: PartKind) => parts.filter((part) => part.kind === kind && !plugins.includes(part.plugin));
  const added = (path: string[], items: unknown[]): Wanted[] =>
    items.length > 0 ? [{ path, after: swapItems([valueAt(present, path) ?? []].flat(), [], items) }] : [];
  return [
    ...of('skill').map(({ name }) => ({ path: ['skillOverrides', name], after: 'off' })),
    ...plugins.map((id = '') => ({ path: ['enabledPlugins', id], after: false })),
    ...of('memory').map(() => ({ path: ['autoMemoryEnabled'], after: false })),
    ...added(
      ['permissions', 'deny'],
      of('agent').map(({ name }) => `Agent(${name})`),
    ),
    ...added(
      ['deniedMcpServers'],
      of('mcp').map(({ name }) => ({ serverName: name })),
    ),
    ...added(
      ['claudeMdExcludes'],
      of('rule').map(({ path = '' }) => literalPattern(path)),
    ),
  ];
}

/** The client reads a backslash in a pattern as a slash, so nothing can be escaped with one. */
const literalPattern = (path: string) => path.replace(/[*{}|\\]/g, '?').replace(/[[\]()]/g, '[$&]');

/** `keysToTurnOff`, as one value for `--settings`. */
export function settingsWithout(parts: NamedPart[]): Settings {
  return mergeSettings(
    keysToTurnOff(parts).map(
      ({ path, after }) => path.reduceRight((value, key) => ({ [key]: value }), after) as Settings,
    ),
  );
}

/** As the client merges its files: lists are joined, and otherwise the later value wins. */
export function mergeSettings(layers: Settings[]): Settings {
  const merge = (under: unknown, over: unknown): unknown => {
    if (Array.isArray(under) && Array.isArray(over)) return [...under, ...over];
    if (!isMapping(under) || !isMapping(over)) return over;
    return {
      ...under,
      ...Object.fromEntries(Object.entries(over).map(([key, value]) => [key, merge(under[key], value)])),
    };
  };
  return layers.reduce((all, layer) => merge(all, layer) as Settings, {});
}

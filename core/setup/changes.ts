import type { Arm } from '../experiment/arm.ts';
import { nameParts, type SetupPart, type Snapshot, type StoredPart } from './parts.ts';

/** Something that the user has changed since a run began. */
export interface Edit {
  text: string;
  /** The arms differ in what was edited, so no canary can carry their verdict over. */
  isAboutVerdict: boolean;
  /** It brings a hook or a server, which a new snapshot would start. */
  startsPrograms?: boolean;
}

/** The parts that are new or edited, and those that are gone. */
export type PartChanges = Record<'came' | 'went', StoredPart[]>;

const same = (one: SetupPart) => (other: SetupPart) =>
  one.kind === other.kind && one.name === other.name && one.path === other.path;

/**
 * How a set-up differs from the snapshot that was tested. Applying the approved candidate is no difference: `applied`
 * names the settings that this changes.
 */
export function setupChanges(
  snapshot: Snapshot,
  now: StoredPart[],
  arms: Arm[],
  approved: Arm | undefined,
  applied: string[] = [],
): PartChanges {
  const [baseline] = arms;
  const deciding = approved && baseline ? [baseline, approved] : arms;
  const turnedOff = approved?.setup?.left_out ?? [];

  const has = (parts: Pick<StoredPart, 'hash'>[] = [], { hash }: StoredPart) =>
    parts.some((part) => part.hash === hash);

  // No arm had the first kind. For the second, an arm's own claude_md stood in, whose edits are found by its text.
  const apart = snapshot.parts.filter(
    (part) =>
      part.lacking !== undefined ||
      (part.path && deciding.some(({ setup }) => setup && !has([...setup.parts, ...setup.left_out], part))),
  );
  const isOwn = ({ kind, name }: StoredPart) =>
    (kind === 'setting' && applied.includes(name)) ||
    (kind === 'style' && approved?.settings?.['outputStyle'] !== undefined) ||
    (kind === 'hook' &&
      approved !== undefined &&
      !approved.setup?.parts.some((part) => part.kind === 'hook'));
  // The client rewrites its memory most days, which matters only to a verdict about doing without it.
  const isAboutMemory = deciding.some(({ setup }) => setup?.left_out.some(({ kind }) => kind === 'memory'));
  const counts = (part: StoredPart) =>
    !apart.some(same(part)) && !isOwn(part) && (part.kind !== 'memory' || isAboutMemory);
  // No server is started for this, so one whose last answer is lost stands as it was tested.
  const isUnasked = (part: StoredPart) =>
    part.kind === 'mcp' && !part.recording && snapshot.parts.some(same(part));

  const came = now.filter((part) => counts(part) && !has(snapshot.parts, part) && !isUnasked(part));
  const went = snapshot.parts.filter(
    (part) => counts(part) && !now.some(same(part)) && !has(turnedOff, part),
  );
  return { came, went };
}

/** `deciding` are the arms between which the run chooses, or chose. */
export function describeChanges(snapshot: Snapshot, { came, went }: PartChanges, deciding: Arm[]): Edit[] {
  const isEdit = (part: StoredPart) => snapshot.parts.some(same(part));
  const say = (parts: StoredPart[], what: string) => (parts.length > 0 ? `${nameParts(parts)} ${what}` : []);
  const changes = [
    say(came.filter(isEdit), 'edited'),
    say(
      came.filter((part) => !isEdit(part)),
      'added',
    ),
    say(went, 'gone'),
  ].flat();
  const isCompared = (part: StoredPart) =>
    deciding.some(({ setup }) => !setup) ||
    withoutWhatIsCommon(deciding).some(({ setup }) =>
      setup?.parts.some(
        (own) =>
          same(part)(own) ||
          (own.kind === 'plugin' && own.plugin === part.plugin) ||
          (own.kind === 'hook' && part.kind === 'hook'),
      ),
    );
  if (changes.length === 0) return [];
  return [
    {
      text: `your set-up has changed (${changes.join('; ')})`,
      isAboutVerdict: [...came, ...went].some(isCompared),
      startsPrograms: came.some(({ kind }) => kind === 'hook' || kind === 'mcp'),
    },
  ];
}

/** The tested snapshot with the user's edits. It keeps what applying the verdict has turned off, which the baseline needs. */
export function withChanges(tested: Snapshot, now: Snapshot, { came, went }: PartChanges): Snapshot {
  const kept = tested.parts.filter((part) => ![...came, ...went].some(same(part)));
  const plugins = new Map([...tested.plugins, ...now.plugins].map((plugin) => [plugin.id, plugin]));
  return { ...now, parts: [...kept, ...came], plugins: [...plugins.values()] };
}

export const shareInstructions = (arms: Pick<Arm, 'claude_md'>[]) =>
  new Set(arms.map(({ claude_md }) => claude_md?.text)).size === 1;

/** The arms less the parts and the CLAUDE.md that all of them have. What is left is what their verdict is about. */
export function withoutWhatIsCommon(arms: Arm[]): Arm[] {
  const isCommon = ({ hash }: SetupPart) =>
    arms.every(({ setup }) => setup?.parts.some((part) => part.hash === hash));
  return arms.map((arm) => ({
    ...arm,
    claude_md: shareInstructions(arms) ? null : arm.claude_md,
    setup: arm.setup && { ...arm.setup, parts: arm.setup.parts.filter((part) => !isCommon(part)) },
  }));
}

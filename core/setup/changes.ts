import type { Arm } from '../experiment/arm.ts';
import { nameParts, type Snapshot, type StoredPart } from './parts.ts';

export const SETUP_CHANGED = 'your set-up has changed';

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
): string[] {
  const [baseline] = arms;
  const deciding = approved && baseline ? [baseline, approved] : arms;
  const turnedOff = approved?.setup?.left_out ?? [];

  const has = (parts: Pick<StoredPart, 'hash'>[] = [], { hash }: StoredPart) =>
    parts.some((part) => part.hash === hash);
  const same = (one: StoredPart) => (other: StoredPart) =>
    one.kind === other.kind && one.name === other.name && one.path === other.path;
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
  return changes.length > 0 ? [`${SETUP_CHANGED} (${changes.join('; ')})`] : [];
}

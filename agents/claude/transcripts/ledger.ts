import { DAY_MS } from '../../../core/input/date.ts';
import { withFinalUsage, type Digest, type Turn } from './digest.ts';

/** A transcript's digest, and the folder under `projects/` that holds it. */
export interface Source {
  folder: string;
  digest: Digest;
}

/**
 * Leaves each turn, message and block in the one transcript that had it first. A forked or resumed
 * session may copy its parent's rows, with their ids and times. The digests are changed in place.
 */
export function removeCopies(sources: Source[]): void {
  const digests = sources.map(({ digest }) => digest);
  digests.sort((a, b) => (a.began ?? 0) - (b.began ?? 0) || (a.ended ?? 0) - (b.ended ?? 0));
  const turns = new Map<string, Turn>();
  const seen = new Set<string>();
  const isNew = (id: string) => !seen.has(id) && Boolean(seen.add(id));

  for (const digest of digests) {
    digest.turns = digest.turns.filter((turn) => {
      const first = turns.get(turn[0]);
      if (first) Object.assign(first, withFinalUsage(first, turn));
      else turns.set(turn[0], turn);
      return !first;
    });
    digest.messages = digest.messages.filter(([id]) => isNew(id));
    for (const block of digest.blocks.flat()) if (!isNew(block.id)) block.copy = true;
  }
}

/** The client names a project's folder after its path, with a dash for each other character. */
export function projectSlug(path: string): string {
  return path.replace(/[^a-zA-Z0-9]/g, '-');
}

/** The path behind each folder's name. A session may start in, or move to, another folder. */
export function projectPaths(sources: Source[]): Map<string, string> {
  const paths = new Map<string, string>();
  for (const { folder, digest } of sources)
    if (digest.cwd && (!paths.has(folder) || projectSlug(digest.cwd) === folder))
      paths.set(folder, digest.cwd);
  return paths;
}

/** How often each skill, agent and tool of a server was called, and over how many days. A copied row counts once. */
export function callsIn(sources: Source[], isCounted = (_at: number) => true) {
  const calls: Record<string, number> = {};
  const rows = new Map(sources.flatMap(({ digest }) => digest.calls.map((row) => [row[0], row])));
  for (const [, at, call] of rows.values()) if (isCounted(at)) calls[call] = (calls[call] ?? 0) + 1;
  const times = sources
    .flatMap(({ digest }) => [digest.began ?? [], digest.ended ?? []].flat())
    .sort((a, b) => a - b);
  return {
    calls,
    days: times.length > 0 ? Math.floor(((times.at(-1) ?? 0) - (times[0] ?? 0)) / DAY_MS) + 1 : 0,
  };
}

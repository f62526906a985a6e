import * as z from 'zod';
import { hashValue } from '../../core/hash.ts';
import { notify, type Notification } from '../../host/machine/notify.ts';
import type { RunOptions } from '../../host/run/open.ts';
import { projectName } from '../../host/run/projects.ts';
import { readJsonIfPresent, writeJson } from '../../host/system/files.ts';
import { dataPath } from '../../host/system/paths.ts';

/** What one watch remembers from tick to tick. Conditions are kept as hashes. */
const Memory = z.object({
  format: z.literal(1),
  /** The conditions that the last probe found to need a recalibration. */
  due: z.string().nullable().default(null),
  rehearsed: z.string().nullable().default(null),
  attempted: z.string().nullable().default(null),
  /** A request to watch that was signed before this is void. */
  stopped_ms: z.number().default(0),
  /** The last notification of each kind, so that an hourly tick does not repeat it. */
  told: z.record(z.string(), z.string()).default({}),
});
type Memory = z.infer<typeof Memory>;

export interface Watched {
  project: string;
  experiment: string;
}

const memoryPath = ({ project, experiment }: Watched) =>
  dataPath('watches', `${hashValue([project, experiment]).slice(0, 16)}.json`);

export function recall(watched: Watched): Memory {
  return readJsonIfPresent(memoryPath(watched), Memory) ?? Memory.parse({ format: 1 });
}

export function remember(watched: Watched, changes: Partial<Memory>): void {
  writeJson(memoryPath(watched), { ...recall(watched), ...changes });
}

export function markStopped(watched: Watched, atMs: number): void {
  remember(watched, { stopped_ms: Math.max(atMs, recall(watched).stopped_ms) });
}

/** `occasion` tells one piece of news from the next of its kind. */
export async function notifyOnce(
  watched: Watched,
  notification: Notification,
  occasion = notification.message,
): Promise<void> {
  const { told } = recall(watched);
  if (told[notification.kind] === occasion) return;
  await notify(notification);
  remember(watched, { told: { ...told, [notification.kind]: occasion } });
}

export const watchedBy = ({ projectDir, loaded }: RunOptions): Watched => ({
  project: projectName(projectDir),
  experiment: loaded.name,
});

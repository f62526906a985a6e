import { appendFileSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname } from 'node:path';
import which from 'which';
import * as z from 'zod';
import { messageOf } from '../../core/errors.ts';
import { FORMAT } from '../../core/input/format.ts';
import { printable } from '../../core/printable.ts';
import { readCached, writeJson } from '../system/files.ts';
import { dataPath } from '../system/paths.ts';
import { runBounded } from '../system/process.ts';
import { readUserSettings } from '../system/settings.ts';

export interface Notification {
  /** One word that a user's command can branch on, such as `parked`. */
  kind: string;
  title: string;
  message: string;
}

const TIMEOUT_MS = 15_000;
/** Far below any limit on the size of an argument or a variable. */
const MAX_CHARACTERS = 4000;
const APPLESCRIPT = [
  'on run argv',
  'display notification (item 2 of argv) with title (item 1 of argv)',
  'end run',
];

export const notificationLogPath = () => dataPath('notifications.jsonl');
const readMarkPath = () => dataPath('notifications-read.json');

export const ALLOW_NOTIFICATIONS =
  'macOS shows a notification only once Script Editor may send them. Run `display notification "test"` in Script Editor, then allow it in System Settings > Notifications. `calibrate status` shows the notices that you may have missed.';

const Entry = z.object({
  at: z.string(),
  kind: z.string(),
  title: z.string(),
  message: z.string(),
  desktop: z.string(),
  command: z.string(),
});
type Notice = Notification & { at: string };

/** Tells the user on the desktop and by their own command, and logs how each went. It never throws. */
export async function notify(
  notification: Notification,
  timeoutMs = TIMEOUT_MS,
  platform = process.platform,
): Promise<void> {
  const [kind, title, message] = [notification.kind, notification.title, notification.message].map((text) =>
    printable(text).slice(0, MAX_CHARACTERS),
  ) as [string, string, string];
  const env = {
    ...(process.env as Record<string, string>),
    CALIBRATE_KIND: kind,
    CALIBRATE_TITLE: title,
    CALIBRATE_MESSAGE: message,
  };
  const deliver = async (findCommand: () => string[] | undefined, success = 'sent'): Promise<string> => {
    try {
      const command = findCommand();
      if (!command) return 'none';
      const result = await runBounded(command, { cwd: homedir(), env, timeoutMs, sweep: false });
      if (result.limitReached) return `failed: stopped at the ${result.limitReached} limit`;
      if (result.exitCode === 0) return success;
      return `failed: exit ${result.exitCode} ${result.stderr.slice(0, 200)}`.trim();
    } catch (error) {
      return `failed: ${messageOf(error)}`;
    }
  };
  const [desktop, command] = await Promise.all([
    // osascript exits 0 even when macOS shows nothing.
    deliver(() => desktopCommand(title, message, platform), platform === 'darwin' ? 'unconfirmed' : 'sent'),
    deliver(userCommand),
  ]);
  log({ format: FORMAT, at: new Date().toISOString(), kind, title, message, desktop, command });
}

/** The notices that are not known to have reached the user, since `markRead` was last called. */
export function unreadNotices(): { notices: Notice[]; markRead(): void } {
  const text = existsSync(notificationLogPath()) ? readFileSync(notificationLogPath(), 'utf8') : '';
  const entries = text.split('\n').flatMap(parseEntry);
  const last = readCached(readMarkPath(), z.object({ at: z.string() }))?.at;
  const notices = entries
    .slice(entries.findLastIndex(({ at }) => at === last) + 1)
    .filter(({ desktop, command }) => desktop !== 'sent' && command !== 'sent')
    .map(({ at, kind, title, message }) => ({ at, kind, title, message }));
  return {
    notices,
    markRead() {
      if (notices.length > 0) writeJson(readMarkPath(), { format: FORMAT, at: entries.at(-1)?.at });
    },
  };
}

/** A full disk may have cut a line short. */
function parseEntry(line: string): z.infer<typeof Entry>[] {
  try {
    return [Entry.parse(JSON.parse(line))];
  } catch {
    return [];
  }
}

export function desktopCommand(
  title: string,
  message: string,
  platform = process.platform,
): string[] | undefined {
  const program = which.sync(platform === 'darwin' ? 'osascript' : 'notify-send', { nothrow: true });
  if (!program) return undefined;
  if (platform === 'darwin')
    return [program, ...APPLESCRIPT.flatMap((line) => ['-e', line]), '--', title, message];
  // notify-send reads its body as markup, and expands backslash escapes in it.
  const body = message.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('\\', '\\\\');
  return [program, '--app-name=calibrate', '--', title, body];
}

function userCommand(): string[] | undefined {
  const command = readUserSettings().notify_command;
  return command ? ['/bin/sh', '-c', command] : undefined;
}

function log(entry: object): void {
  try {
    mkdirSync(dirname(notificationLogPath()), { recursive: true });
    appendFileSync(notificationLogPath(), `${JSON.stringify(entry)}\n`);
  } catch {
    // A full disk is often the very news, and must not fail the caller as well.
  }
}

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { desktopCommand, notificationLogPath, notify, unreadNotices } from '../../../host/machine/notify.ts';
import { writeAtomic } from '../../../host/system/files.ts';
import { settingsPath } from '../../../host/system/settings.ts';
import { makeFolder } from '../../support/folders.ts';

const RECORDER = '#!/bin/sh\nprintf "%s\\n" "$@" > "${0%/*}/arguments"\n';
let bin: string;

beforeEach(() => {
  bin = makeFolder({ 'notify-send': RECORDER, osascript: RECORDER });
  vi.stubEnv('PATH', `${bin}:${process.env['PATH']}`);
});
afterEach(() => vi.unstubAllEnvs());

const setCommand = (command: string) =>
  writeAtomic(settingsPath(), JSON.stringify({ notify_command: command }));
const lastEntry = (): unknown =>
  JSON.parse(readFileSync(notificationLogPath(), 'utf8').trim().split('\n').at(-1) ?? '');

test('the text reaches the desktop and the command as text', async () => {
  const message = `"; touch ${bin}/ran; $(touch ${bin}/ran)`;
  setCommand(`printf '%s|%s|%s' "$CALIBRATE_KIND" "$CALIBRATE_TITLE" "$CALIBRATE_MESSAGE" > ${bin}/received`);
  await notify({ kind: 'parked', title: '--help', message }, undefined, 'linux');

  expect(readFileSync(join(bin, 'received'), 'utf8')).toBe(`parked|--help|${message}`);
  expect(readFileSync(join(bin, 'arguments'), 'utf8')).toContain(`--\n--help\n${message}\n`);
  expect(existsSync(join(bin, 'ran'))).toBe(false);
  expect(lastEntry()).toMatchObject({ kind: 'parked', message, desktop: 'sent', command: 'sent' });
});

test('neither notifier takes the text for script or markup', () => {
  const script = desktopCommand('T"', '<b>"', 'darwin') ?? [];
  expect(script.slice(-3)).toEqual(['--', 'T"', '<b>"']);
  expect(script.slice(0, -3).join(' ')).not.toContain('"');
  expect(desktopCommand('T', '<b>&', 'linux')?.at(-1)).toBe('&lt;b>&amp;');
});

test('a command that fails or hangs is logged, not thrown', async () => {
  setCommand('echo no route >&2; exit 4');
  await notify({ kind: 'k', title: 't', message: 'm' });
  expect(lastEntry()).toMatchObject({ command: 'failed: exit 4 no route' });

  setCommand('sleep 600');
  await notify({ kind: 'k', title: 't', message: 'm' }, 200);
  expect(lastEntry()).toMatchObject({ command: 'failed: stopped at the time limit' });
});

test('damaged settings do not silence the desktop', async () => {
  writeAtomic(settingsPath(), 'notify_comand: true\n');
  await notify({ kind: 'k', title: 't', message: 'm' }, undefined, 'linux');
  expect(lastEntry()).toMatchObject({ desktop: 'sent', command: expect.stringContaining('unknown key') });
});

test("osascript's success is no delivery, so the notice is unread until it has been shown", async () => {
  writeAtomic(settingsPath(), '{}');
  unreadNotices().markRead();
  await notify({ kind: 'k', title: 'seen', message: 'm' }, undefined, 'linux');
  await notify({ kind: 'k', title: 'missed', message: 'm' }, undefined, 'darwin');
  expect(lastEntry()).toMatchObject({ desktop: 'unconfirmed' });

  const unread = unreadNotices();
  expect(unread.notices).toMatchObject([{ title: 'missed' }]);
  await notify({ kind: 'k', title: 'meanwhile', message: 'm' }, undefined, 'darwin');
  unread.markRead();
  expect(unreadNotices().notices).toMatchObject([{ title: 'meanwhile' }]);
});

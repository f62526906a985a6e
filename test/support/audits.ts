import { join } from 'node:path';
import { inject } from 'vitest';
import { auditMachine } from '../../agents/claude/audit/measure.ts';
import type { Period } from '../../features/audit/days.ts';
import { makeFolder } from './folders.ts';

export const ALL_TIME: Period = { since: null, until: null };

/**
 * Makes a home folder with these files, and a project at `shop`, and moves this process into it.
 * Its `claude` is broken, which spares a launch to tests of transcripts and hooks.
 */
export function makeHome(files: Record<string, string | object>) {
  const made = makeHomeWithClient({ ...files, 'broken/claude': '#!/bin/sh\nexit 1\n' });
  process.env['PATH'] = `${join(made.home, 'broken')}:${process.env['PATH']}`;
  return made;
}

/** The same, where an audit finds the checkout's own client. */
export function makeHomeWithClient(files: Record<string, string | object>) {
  const texts = Object.entries(files).map(([name, value]) => [
    name,
    typeof value === 'string' ? value : JSON.stringify(value),
  ]);
  const home = makeFolder({ 'shop/.keep': '', ...Object.fromEntries(texts) });
  process.env['HOME'] = home;
  process.env['PATH'] = inject('machineEnv')['PATH'];
  process.env['CALIBRATE_MANAGED_DIR'] = join(home, 'managed');
  const project = join(home, 'shop');
  return { home, project, audit: (period = ALL_TIME) => auditMachine(project, period) };
}

export const commandHook = (command: string, extra: object = {}) => ({ type: 'command', command, ...extra });
export const stopHooks = (...hooks: object[]) => ({ hooks: { Stop: [{ hooks }] } });

import { expect, test } from 'vitest';
import { exitCodeOf, newStatus, STATES, transition, type RunEvent } from '../../../core/run/life.ts';
import type { RunSummary } from '../../../core/run/run.ts';

const summary = { decision: 'KEEP_HIGH', valid: true } as RunSummary;
const causes = [{ problem: 'No login.', remedy: 'Sign in.' }];
const worker = { kind: 'worker', asker: null } as const;
const fold = (...events: RunEvent[]) =>
  events.reduce((status, event, n) => transition(status, event, `t${n}`), newStatus(''));

// The state after each event, from: preparing running waiting paused parked stopped cancelled finished.
const TABLE: Record<RunEvent['type'], [RunEvent, string]> = {
  ask: [{ type: 'ask', asked: {} }, 'preparing running waiting paused parked stopped cancelled finished'],
  waive: [
    { type: 'waive', until_ms: 1 },
    'preparing running waiting paused parked stopped cancelled finished',
  ],
  assign: [{ type: 'assign', owner: worker }, 'paused paused paused paused paused paused cancelled finished'],
  start: [
    { type: 'start', owner: worker },
    'preparing preparing preparing preparing preparing preparing cancelled finished',
  ],
  work: [{ type: 'work' }, 'running running running paused parked stopped cancelled finished'],
  wait: [{ type: 'wait' }, 'waiting waiting waiting paused parked stopped cancelled finished'],
  leave: [{ type: 'leave' }, 'paused paused paused paused parked stopped cancelled finished'],
  pause: [{ type: 'pause' }, 'paused paused paused paused parked stopped cancelled finished'],
  park: [{ type: 'park', causes }, 'parked parked parked parked parked parked cancelled finished'],
  stop: [{ type: 'stop', summary }, 'stopped stopped stopped stopped stopped stopped cancelled finished'],
  cancel: [
    { type: 'cancel' },
    'cancelled cancelled cancelled cancelled cancelled cancelled cancelled finished',
  ],
  finish: [
    { type: 'finish', summary },
    'finished finished finished finished finished finished finished finished',
  ],
};

test.each(Object.entries(TABLE))('%s, in every state', (_type, [event, after]) => {
  expect(STATES.map((state) => transition({ ...newStatus(''), state }, event, '').state).join(' ')).toBe(
    after,
  );
});

test('what the user asks adds to what they asked before', () => {
  const { asked } = fold(
    { type: 'ask', asked: { reserve_percent: 50 } },
    { type: 'ask', asked: { jobs: 4 } },
  );
  expect(asked).toEqual({ reserve_percent: 50, jobs: 4, asked_at: 't1' });
});

test('a run that starts again drops why it had parked or stopped', () => {
  const start = TABLE.start[0];
  expect(fold({ type: 'park', causes }, start)).toMatchObject({ causes: [], owner: worker });
  expect(fold({ type: 'stop', summary }, { type: 'pause' }, start)).toMatchObject({
    summary: null,
    pausedByUser: false,
  });
});

test('each ending has its exit code', () => {
  const endings: RunEvent[] = [
    { type: 'finish', summary },
    { type: 'stop', summary: { ...summary, valid: false } },
    { type: 'park', causes },
    { type: 'cancel' },
    { type: 'pause' },
  ];
  expect(endings.map((event) => exitCodeOf(fold(event)))).toEqual([0, 3, 1, 1, 130]);
});

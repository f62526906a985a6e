// Drives the rule of `--spare` through the weeks of modelled users, beside a study that never ends.
// The aim is to use half of what would have expired, and to leave a user short in at most 5% of weeks.
import { printTable } from '../client/terminal/output.ts';
import { normal, seededRandom, type Random } from '../core/random.ts';
import { spareWait, WEEK_MS } from '../core/run/allowance.ts';

const WEEKS = 2000;
const STEPS_AN_HOUR = 6;
const STEPS = 7 * 24 * STEPS_AN_HOUR;
const STEP_MS = WEEK_MS / STEPS;
/** As shares of a week: one trial, which takes a step, and all that a five-hour window holds. */
const [TRIAL, FIVE_HOURS] = [0.005, 0.15];

/** A factor whose mean is 1. */
const spread = (random: Random, logSd: number) => Math.exp(logSd * normal(random) - logSd ** 2 / 2);

/** Each gives one day's work, as a multiple of the mean day's, and the hours in which it is done. */
const HABITS: Record<string, (day: number, random: Random) => { work: number; hours: [number, number] }> = {
  steady: (_, random) => ({ work: spread(random, 0.3), hours: [8, 22] }),
  weekday: (day, random) => ({ work: day < 5 ? (7 / 5) * spread(random, 0.3) : 0, hours: [9, 18] }),
  bursty: (_, random) => ({ work: random.uniform() < 0.5 ? 2 * spread(random, 0.5) : 0, hours: [10, 23] }),
};

/** What the user wants in each step of a week, which is reset at any hour of any day. */
function wanted(habit: (typeof HABITS)[string], meanUse: number, random: Random): number[] {
  const steps = Array.from({ length: 7 }, (_, day) => habit(day, random)).flatMap(
    ({ work, hours: [from, to] }) =>
      Array.from({ length: STEPS / 7 }, (_, step) => {
        const hour = step / STEPS_AN_HOUR;
        return hour >= from && hour < to ? (meanUse * work) / 7 / (to - from) / STEPS_AN_HOUR : 0;
      }),
  );
  const reset = random.below(STEPS);
  return [...steps.slice(reset), ...steps.slice(0, reset)];
}

/** The share of the week that the study gets. */
function spentOnTrials(steps: number[]): number {
  let [used, ours, lastSessionMs] = [0, 0, -Infinity];
  let short = { name: 'five hour', used: 0, resetsAtMs: 0, isWeekly: false };
  for (const [step, own] of steps.entries()) {
    const nowMs = step * STEP_MS;
    if (short.resetsAtMs <= nowMs) short = { ...short, used: 0, resetsAtMs: nowMs + 5 * 3_600_000 };
    if (own > 0) lastSessionMs = nowMs;
    const windows = [short, { name: 'seven day', used, resetsAtMs: WEEK_MS, isWeekly: true }];
    const facts = { windows, readAtMs: nowMs, lastSessionMs, underWay: 0, reservePercent: 80 };
    const trial = spareWait(facts, nowMs) ? 0 : TRIAL;
    ours += trial;
    used += own + trial;
    short.used += (own + trial) / FIVE_HOURS;
  }
  return ours;
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const percent = (share: number) => `${(100 * share).toFixed(1)}%`;

printTable(
  [`${WEEKS} weeks each`, 'Would have expired', 'Of that, used', 'Weeks left short', 'Aim'],
  Object.entries(HABITS).flatMap(([name, habit]) =>
    [0.3, 0.6, 0.85].map((meanUse) => {
      const random = seededRandom('spare', name, meanUse);
      const weeks = Array.from({ length: WEEKS }, () => {
        const steps = wanted(habit, meanUse, random);
        return { expiring: Math.max(0, 1 - sum(steps)), ours: spentOnTrials(steps) };
      });
      const expiring = sum(weeks.map((week) => week.expiring));
      const used = sum(weeks.map((week) => Math.min(week.ours, week.expiring))) / expiring;
      const short = weeks.filter((week) => week.ours > week.expiring).length / WEEKS;
      const aim = used < 0.5 || short > 0.05 ? 'missed' : 'met';
      return [`${name} at ${100 * meanUse}%`, percent(expiring / WEEKS), percent(used), percent(short), aim];
    }),
  ),
);

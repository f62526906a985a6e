/** One of a plan's limits: so much use in so long a time. */
export interface PlanWindow {
  /** Such as "five hour" or "seven day fable". */
  name: string;
  /** From 0 to 1. */
  used: number;
  resetsAtMs: number;
  isWeekly: boolean;
}

export interface Wait {
  reason: string;
  untilMs: number;
}

/** The wait that keeps the user's reserve, if any window is fuller than it allows. */
export function reserveWait(windows: PlanWindow[], reservePercent: number, nowMs: number): Wait | undefined {
  const [last] = windows
    .filter(({ used, resetsAtMs }) => resetsAtMs > nowMs && used > reservePercent / 100)
    .sort((a, b) => b.resetsAtMs - a.resetsAtMs);
  if (!last) return undefined;
  const reason = `The ${last.name} window is ${Math.round(last.used * 100)}% used, past the reserve of ${reservePercent}%.`;
  return { reason, untilMs: last.resetsAtMs };
}

export const WEEK_MS = 7 * 86_400_000;

/** Of each week's allowance, `--spare` leaves this much, and three times the share of the week that is still to come. */
const [KEPT_BACK, CAUTION] = [0.05, 3];
const IDLE_MS = 30 * 60_000;
/** The plan is asked every quarter of an hour. */
const FRESH_MS = 20 * 60_000;

export interface SpareFacts {
  windows: PlanWindow[];
  /** When those were last known to be fresh, and when one of the user's own sessions last did something. */
  readAtMs: number;
  lastSessionMs: number;
  /** The share of the week that the trials under way are likely to use. */
  underWay: number;
  reservePercent: number;
}

/** The wait until a trial would use only allowance that is about to expire. docs/method.md has the reasons. */
export function spareWait(facts: SpareFacts, nowMs: number): Wait | undefined {
  const { windows, readAtMs, lastSessionMs, underWay, reservePercent } = facts;
  const weeks = windows.filter(({ isWeekly, resetsAtMs }) => isWeekly && resetsAtMs > nowMs);
  if (weeks.length === 0 || nowMs - readAtMs > FRESH_MS) {
    const reason =
      "Your plan's weekly usage cannot be read, so --spare spends nothing. With Claude Code, a login by token never shows it; `claude auth login` does.";
    return { reason, untilMs: nowMs + 15 * 60_000 };
  }
  const waits = [
    ...weeks.map((week) => weekWait(week, underWay, nowMs)),
    reserveWait(
      windows.filter(({ isWeekly }) => !isWeekly),
      reservePercent,
      nowMs,
    ),
    {
      reason: 'One of your own sessions was active in the last half hour.',
      untilMs: lastSessionMs + IDLE_MS,
    },
  ];
  return waits
    .filter((wait) => wait && wait.untilMs > nowMs)
    .sort((a, b) => (b?.untilMs ?? 0) - (a?.untilMs ?? 0))[0];
}

/** When the rule first lets a trial start in a week that is this full. */
const opensAtMs = (used: number, resetsAtMs: number) =>
  resetsAtMs - ((1 - KEPT_BACK - used) / CAUTION) * WEEK_MS;

function weekWait({ name, used, resetsAtMs }: PlanWindow, underWay: number, nowMs: number): Wait {
  const opensMs = opensAtMs(used, resetsAtMs);
  if (opensMs < nowMs && opensAtMs(used + underWay, resetsAtMs) >= nowMs)
    return { reason: 'The trials under way may use all that is spare for now.', untilMs: nowMs + 60_000 };
  const reason = `The ${name} window is ${Math.round(used * 100)}% used, and the rest is yours until nearer its reset.`;
  return { reason, untilMs: 1 + (opensMs < resetsAtMs ? opensMs : opensAtMs(0, resetsAtMs + WEEK_MS)) };
}

/** What a week's use is taken to be, with the weight of a day, until its own days show otherwise. */
const USUAL = { use: 0.6, weight: 1 / 7 };

/**
 * When a run that needs this share of a week is likely to end on spare allowance, if the user keeps their pace.
 * `ours` is the part of the week's use that was the run's. Undefined if that pace leaves nothing.
 */
export function spareEndMs(
  { used, resetsAtMs }: PlanWindow,
  ours: number,
  needed: number,
  nowMs: number,
): number | undefined {
  const toCome = (resetsAtMs - nowMs) / WEEK_MS;
  const pace = (Math.max(0, used - ours) + USUAL.use * USUAL.weight) / (1 - toCome + USUAL.weight);
  const [thisWeek, laterWeeks] = [Math.max(0, 1 - KEPT_BACK - used - pace * toCome), 1 - KEPT_BACK - pace];
  if (needed > thisWeek && laterWeeks <= 0) return undefined;
  const weeks = needed > thisWeek ? Math.ceil((needed - thisWeek) / laterWeeks) : 0;
  // Spare allowance comes free at a steady rate as the reset nears, and the last week's is not all needed.
  const unneeded = thisWeek + weeks * laterWeeks - needed;
  return Math.max(nowMs, resetsAtMs + (weeks - unneeded / Math.max(1, CAUTION - pace)) * WEEK_MS);
}

export const SPARE_NOTICE =
  'It spends only allowance that would expire at your weekly reset, while your own sessions are idle, so it may take weeks.';

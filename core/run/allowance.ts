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

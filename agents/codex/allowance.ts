// The plan's limits and credits, as Codex last reported them. They take the place of an attestation.
import * as z from 'zod';
import type { Cause } from '../../core/errors.ts';
import type { PlanWindow } from '../../core/run/allowance.ts';
import { readJsonIfPresent, writeJson } from '../../host/system/files.ts';
import { dataPath } from '../../host/system/paths.ts';
import { lastWrittenMs } from '../shared/environment.ts';
import type { AppServer } from './app-server.ts';
import { codexHome } from './folders.ts';

const Window = z.object({
  usedPercent: z.number(),
  windowDurationMins: z.number().nullish(),
  resetsAt: z.number().nullish(),
});

/** One of the plan's limits. Any but `codex` binds only the model that it is named after. */
export const Limit = z.object({
  limitId: z.string().nullish(),
  limitName: z.string().nullish(),
  primary: Window.nullish(),
  secondary: Window.nullish(),
  credits: z.object({ hasCredits: z.boolean(), unlimited: z.boolean() }).nullish(),
});
export type Limit = z.infer<typeof Limit>;

const Report = z.object({ rateLimits: Limit, rateLimitsByLimitId: z.record(z.string(), Limit).nullish() });

/** Asks the account's server, and records its answer. */
export async function readLimits(server: AppServer): Promise<Limit[]> {
  const { rateLimits, rateLimitsByLimitId } = await server.call('account/rateLimits/read', undefined, Report);
  const limits = Object.values({ ...rateLimitsByLimitId, [idOf(rateLimits)]: rateLimits });
  const now = Date.now();
  store({ format: 1, limits, has_credits: limits.some(hasCredits), asked_at_ms: now, read_at_ms: now });
  return limits;
}

const idOf = ({ limitId }: Limit) => limitId ?? 'codex';

export const hasCredits = ({ credits }: Limit) =>
  Boolean(credits && (credits.hasCredits || credits.unlimited));

const Allowance = z.object({
  format: z.literal(1),
  limits: z.array(Limit),
  has_credits: z.boolean(),
  asked_at_ms: z.number(),
  read_at_ms: z.number(),
});
type Allowance = z.infer<typeof Allowance>;

const allowancePath = () => dataPath('codex-allowance.json');

export const readAllowance = (): Allowance =>
  readJsonIfPresent(allowancePath(), Allowance) ?? {
    format: 1,
    limits: [],
    has_credits: false,
    asked_at_ms: 0,
    read_at_ms: 0,
  };

const store = (changes: Partial<Allowance>) => writeJson(allowancePath(), { ...readAllowance(), ...changes });

/** What a trial hears after each reply. It may leave out any part. */
export function recordLimit(limit: Limit): void {
  const { limits, has_credits } = readAllowance();
  const known = limits.find((each) => idOf(each) === idOf(limit));
  const merged = { ...known, ...Object.fromEntries(Object.entries(limit).filter(([, value]) => value)) };
  store({
    limits: [...limits.filter((each) => each !== known), merged],
    has_credits: has_credits || hasCredits(limit),
    ...(windowsIn([limit]).some(({ isWeekly }) => isWeekly) && { read_at_ms: Date.now() }),
  });
}

export const recordAsking = () => store({ asked_at_ms: Date.now() });

export const forgetCredits = () => store({ has_credits: false, asked_at_ms: 0 });

const [HOUR_MINUTES, DAY_MINUTES] = [60, 1440];

/** The windows that bind a model, or without one all windows. Their names differ from every other agent's. */
export function windowsIn(limits: Limit[], model?: string): PlanWindow[] {
  return limits.flatMap((limit) => {
    const own = idOf(limit) === 'codex' ? undefined : (limit.limitName ?? idOf(limit)).toLowerCase();
    if (own && model && own !== model) return [];
    return [limit.primary, limit.secondary].flatMap((window) => {
      if (!window?.resetsAt) return [];
      const minutes = window.windowDurationMins ?? 0;
      const length =
        minutes < DAY_MINUTES
          ? `${Math.round(minutes / HOUR_MINUTES)}-hour`
          : `${Math.round(minutes / DAY_MINUTES)}-day`;
      return {
        name: `Codex ${length}${own ? ` ${own}` : ''}`,
        used: window.usedPercent / 100,
        resetsAtMs: window.resetsAt * 1000,
        isWeekly: length === '7-day',
      };
    });
  });
}

/** When the last of the windows that are used up resets. Undefined if none is. */
export function fullUntilMs(limits: Limit[], model: string): number | undefined {
  const full = windowsIn(limits, model).filter(({ used }) => used >= 1);
  return full.length > 0 ? Math.max(...full.map(({ resetsAtMs }) => resetsAtMs)) : undefined;
}

export function creditsCauses(knowingly: boolean): Cause[] {
  if (knowingly || !readAllowance().has_credits) return [];
  return [
    {
      problem:
        "Your ChatGPT account has purchased credits, which Codex spends without asking once the plan's limit is reached.",
      remedy:
        'Codex has no switch for that. Use an account without credits, or go on knowingly with --credits-enabled.',
    },
  ];
}

/** Trials write no transcript, so the newest is the user's own. */
export const lastSessionMs = () => lastWrittenMs(codexHome(), 'sessions/**/*.jsonl');

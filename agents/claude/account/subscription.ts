import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { ExplainedError, type Cause } from '../../../core/errors.ts';
import { recognisePlanTier } from '../../../core/evidence/subscription.ts';
import { daysBetween, localDate } from '../../../core/input/date.ts';
import { readJsonIfPresent, readUserText, writeJson } from '../../../host/system/files.ts';
import { configPath, dataPath } from '../../../host/system/paths.ts';
import { runBounded } from '../../../host/system/process.ts';
import { readUserSettings } from '../../../host/system/settings.ts';
import { lastWrittenMs } from '../../shared/environment.ts';
import type { Client } from '../../shared/executables.ts';
import { executables } from '../executables.ts';
import { claudeConfigDir } from '../paths.ts';
import { loginEnvironment } from '../session/environment.ts';
import { controlRequest, type RateLimit } from '../session/events.ts';
import { STREAM_FLAGS } from '../session/flags.ts';
import { StreamObserver } from '../session/observer.ts';
import { Allowance, UNKNOWN_ALLOWANCE, withReport, withUsage } from './allowance.ts';
import { parseAttestation, type Attestation, type Freshness } from './attestation.ts';
import { checkLogin, openRoutes, withLogin } from './login.ts';

export const ATTESTATION_FILE = 'access-attestation.json';

/** The project's attestation if it has one, else the user's. The file may not exist. */
export function attestationPath(projectDir: string): string {
  const inProject = join(projectDir, ATTESTATION_FILE);
  return existsSync(inProject) ? inProject : configPath(ATTESTATION_FILE);
}

export function freshnessNow(): Freshness {
  return { today: localDate(new Date()), maxAgeDays: readUserSettings().attestation_days };
}

export function readAttestation(path: string, freshness = freshnessNow()): Attestation {
  if (existsSync(path)) return parseAttestation(readUserText(path), path, freshness);
  throw new ExplainedError({
    problem: `There is no ${ATTESTATION_FILE}, so nothing says that these calls are covered by your subscription.`,
    remedy:
      'Look at Settings > Usage on claude.ai, then run `calibrate attest`. To pay with an API key instead, see `calibrate attest --help`.',
  });
}

/** Undefined if there is no valid attestation. The run that needs one will park and say why. */
export function attestationExpiry(projectDir: string): { checkedAt: string; daysLeft: number } | undefined {
  const { today, maxAgeDays } = freshnessNow();
  try {
    const checkedAt = readAttestation(attestationPath(projectDir), {
      today,
      maxAgeDays: Infinity,
    }).checked_at;
    return { checkedAt, daysLeft: maxAgeDays - daysBetween(checkedAt, today) };
  } catch (error) {
    if (error instanceof ExplainedError) return undefined;
    throw error;
  }
}

const allowancePath = () => dataPath('allowance.json');

export function readAllowance(): Allowance {
  return readJsonIfPresent(allowancePath(), Allowance) ?? UNKNOWN_ALLOWANCE;
}

export function recordRateLimit(report: RateLimit): void {
  writeJson(allowancePath(), withReport(readAllowance(), report, Date.now()));
}

const ASK_EVERY_MS = 15 * 60_000;

/** Asks the client for the plan's usage and credits, which calls no model. `sinceMs` is how recent an answer will do. */
export async function askUsage(client: Client, sinceMs = 0): Promise<void> {
  if (readAllowance().asked_at_ms >= Math.max(sinceMs, Date.now() - ASK_EVERY_MS) || openRoutes().length > 0)
    return;
  const answer = await getUsage(client);
  writeJson(allowancePath(), withUsage(readAllowance(), answer, Date.now()));
}

/** Without `limits` the answer is an old one, repeated. */
const CreditsOff = z.object({
  subscription_type: z.string().optional().catch(undefined),
  rate_limits: z.object({
    limits: z.array(z.unknown()),
    extra_usage: z.object({ is_enabled: z.literal(false) }),
  }),
});

/** What the client can vouch for: nothing, unless it is signed in with a subscription whose credits are off now. */
export async function reportedPlan(): Promise<{ plan: string | undefined } | undefined> {
  const client = await executables.locate();
  if (openRoutes().length > 0 || (await checkLogin(client)).length > 0) return undefined;
  const said = CreditsOff.safeParse(await getUsage(client)).data;
  return (
    said && {
      plan: /^(max|pro|ultra)$/i.test(said.subscription_type ?? '')
        ? recognisePlanTier(said.subscription_type ?? '')
        : undefined,
    }
  );
}

async function getUsage(client: Client): Promise<unknown> {
  const { path } = await executables.same(client, false);
  // That variable would block the request.
  const { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: _, ...env } = loginEnvironment();
  const { stdout } = await withLogin(() =>
    runBounded([path, '--restricted', '--strict-mcp-config', '--no-session-persistence', ...STREAM_FLAGS], {
      cwd: '/',
      env: { ...env, DISABLE_TELEMETRY: '1', DISABLE_ERROR_REPORTING: '1' },
      input: controlRequest('get_usage', { skip_behaviors: true }),
      timeoutMs: 60_000,
      sweep: false,
    }),
  );
  const observer = new StreamObserver();
  for (const line of stdout.split('\n')) observer.observe(line);
  return observer.answers['get_usage'];
}

/** The user says that credits are off. The client is asked again before anything is spent. */
export function forgetCreditsSeen(): void {
  const allowance = readAllowance();
  if (allowance.credits_seen_enabled)
    writeJson(allowancePath(), { ...allowance, credits_seen_enabled: false, asked_at_ms: 0 });
}

export function creditsCauses(knowingly: boolean): Cause[] {
  if (knowingly || !readAllowance().credits_seen_enabled) return [];
  return [
    {
      problem:
        'The client reported that usage credits are on, though the attestation says that they are off.',
      remedy:
        'Turn them off under Settings > Usage and run again with --credits-off, or go on knowingly with --credits-enabled.',
    },
  ];
}

/** Trials write no transcript, so the newest is the user's own. */
export const lastSessionMs = () => lastWrittenMs(claudeConfigDir(), 'projects/**/*.jsonl');

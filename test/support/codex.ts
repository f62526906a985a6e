// A made-up ChatGPT login, and a `codex` that talks to a scripted API. It needs no test runner.
import { realpathSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { inOrder, startScriptedApi, type Reply, type Script } from '../../agents/codex/scripted-api.ts';
import { serveOnLoopback } from '../../agents/shared/loopback.ts';
import { shellQuote } from '../../core/text.ts';
import { PACKAGE_DIR } from '../../host/system/paths.ts';
import { writeFiles } from './folders.ts';

export const CODEX = realpathSync(join(PACKAGE_DIR, 'node_modules', '.bin', 'codex'));

/** The program that npm's script starts. */
export const NATIVE =
  globSync('codex-*/vendor/*/bin/codex', {
    cwd: join(PACKAGE_DIR, 'node_modules', '@openai'),
    absolute: true,
  })[0] ?? '';

const inSeconds = (seconds: number) => Math.floor(Date.now() / 1000) + seconds;

/** Codex reads a token's claims, and checks no signature. */
export function madeUpToken(mark = 'first'): string {
  const encode = (value: object) => Buffer.from(JSON.stringify(value)).toString('base64url');
  const auth = {
    chatgpt_plan_type: 'plus',
    chatgpt_account_id: 'acct-made-up',
    chatgpt_user_id: 'user-made-up',
  };
  const claims = { email: 'someone@example.invalid', exp: 4e9, 'https://api.openai.com/auth': auth };
  return `${encode({ alg: 'none' })}.${encode(claims)}.${mark}`;
}

/** What the account's server reports. Windows are in percent. */
export interface PlanState {
  hours: number;
  week: number;
  hoursResetAt: number;
  weekResetsAt: number;
  credits: boolean;
  isDown?: boolean;
}

export const usualPlan = (): PlanState => ({
  hours: 12,
  week: 34,
  hoursResetAt: inSeconds(3600),
  weekResetsAt: inSeconds(3 * 86_400),
  credits: false,
});

/** The headers in which a reply reports that state. */
export function limitHeaders(changes: Partial<PlanState>): Record<string, string> {
  const { hours, week, hoursResetAt, weekResetsAt, credits } = { ...usualPlan(), ...changes };
  const values = {
    'primary-used-percent': hours,
    'primary-window-minutes': 300,
    'primary-reset-at': hoursResetAt,
    'secondary-used-percent': week,
    'secondary-window-minutes': 10_080,
    'secondary-reset-at': weekResetsAt,
    'credits-has-credits': credits,
    'credits-unlimited': false,
  };
  return Object.fromEntries(
    Object.entries(values).map(([name, value]) => [`x-codex-${name}`, String(value)]),
  );
}

const sendJson = (response: ServerResponse, status: number, value: object, headers = {}) =>
  void response
    .writeHead(status, { 'content-type': 'application/json', ...headers })
    .end(JSON.stringify(value));

export const httpError = (
  status: number,
  error: object = { message: 'Scripted error' },
  headers = {},
): Reply => ({
  instead: (response) => sendJson(response, status, { error }, headers),
});

const CHECK = { shell: '"$BENCHMARK_PYTHON" check_invoice.py' };
export const MEND = {
  shell: `sed -e 's/subtotal_cents < -1000/subtotal_cents < 0/' -e 's/subtotal_cents > 5000/subtotal_cents >= 5000/' -e 's/if subtotal_cents >= 10000/if discounted_subtotal >= 10000/' invoice.py > "$TMPDIR/mended" && cat "$TMPDIR/mended" > invoice.py`,
};

/** Four requests that mend the invoice task. */
const INVOICE_REPAIR: Reply[] = [CHECK, MEND, CHECK, { text: 'The check passes.' }];

/** Signs the user with this home in to Codex, and puts a `codex` into `bin`. */
export async function installCodex(
  { home, bin }: { home: string; bin: string },
  first: Script = inOrder(INVOICE_REPAIR),
) {
  const plan = usualPlan();
  let [script, renewals] = [first, 0];
  const api = await startScriptedApi((request) => script(request));
  // Given one origin for both, Codex would move its model calls to HTTPS.
  const account = await serveOnLoopback(async ({ url = '', headers }, response) => {
    const id = headers['chatgpt-account-id'];
    const window = (used_percent: number, minutes: number, reset_at: number) => ({
      used_percent,
      limit_window_seconds: 60 * minutes,
      reset_after_seconds: reset_at - inSeconds(0),
      reset_at,
    });
    const isFull = Math.max(plan.hours, plan.week) >= 100;
    const token = madeUpToken(`renewed-${url.endsWith('/oauth/token') ? ++renewals : 0}`);
    const answers: Record<string, object | undefined> = {
      '/accounts/check': {
        accounts: [
          {
            id,
            workspace_backend_origin: `https://${headers.host}`,
            account_routing_override: 'NO_CONSTRAINT',
          },
        ],
      },
      '/config/bundle': {},
      '/oauth/token': { id_token: token, access_token: token, refresh_token: 'made-up' },
      '/usage': plan.isDown
        ? undefined
        : {
            plan_type: 'plus',
            account_id: id,
            rate_limit: {
              allowed: !isFull,
              limit_reached: isFull,
              primary_window: window(plan.hours, 300, plan.hoursResetAt),
              secondary_window: window(plan.week, 10_080, plan.weekResetsAt),
            },
            credits: { has_credits: plan.credits, unlimited: false, balance: plan.credits ? '100' : '0' },
          },
    };
    const answer = Object.entries(answers).find(([end]) => url.split('?')[0]?.endsWith(end))?.[1];
    sendJson(response, answer ? 200 : 404, answer ?? {});
  });
  const tokens = {
    id_token: madeUpToken(),
    access_token: madeUpToken(),
    refresh_token: 'made-up',
    account_id: 'acct-made-up',
  };
  writeFiles(home, {
    '.codex/auth.json': JSON.stringify({
      auth_mode: 'chatgpt',
      tokens,
      last_refresh: new Date().toISOString(),
    }),
  });
  /** `settings` are flags of the wrapper's own. */
  const wrap = (settings: Record<string, string | boolean> = {}) => {
    const all = {
      openai_base_url: `${api.url}/backend-api/codex`,
      chatgpt_base_url: `${account.url}/backend-api`,
      'features.enable_request_compression': false,
      ...settings,
    };
    const flags = Object.entries(all).map(
      ([key, value]) => `-c ${shellQuote(`${key}=${JSON.stringify(value)}`)}`,
    );
    writeFiles(bin, {
      codex: `#!/bin/sh
export HTTPS_PROXY=${api.url} NO_PROXY=127.0.0.1 CODEX_REFRESH_TOKEN_URL_OVERRIDE=${account.url}/oauth/token
exec ${shellQuote(CODEX)} ${flags.join(' ')} "$@"
`,
    });
  };
  wrap();
  return {
    api,
    plan,
    wrap,
    renewals: () => renewals,
    setScript: (next: Script) => void (script = next),
    /** The efforts of the threads that reached the API, in order. */
    sessions: () => api.requests.filter(({ index }) => index === 0).map(({ body }) => body.reasoning?.effort),
    async close(): Promise<void> {
      await Promise.all([api.close(), account.close()]);
    },
  };
}

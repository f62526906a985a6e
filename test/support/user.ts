// A made-up user, for tests and benchmarks alike. It needs no test runner.
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, renameSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { execa } from 'execa';
import { startScriptedApi, type Script } from '../../agents/claude/rehearsal/scripted-api.ts';
import { localDate } from '../../core/input/date.ts';
import { shellQuote } from '../../core/text.ts';
import { listRuns } from '../../host/run/list.ts';
import { PACKAGE_DIR } from '../../host/system/paths.ts';
import { writeFiles } from './folders.ts';
import { repairs } from './scripts.ts';

export const CALIBRATE = join(PACKAGE_DIR, 'bin', 'calibrate.js');
export const CURRENT_CLIENT = realpathSync(join(PACKAGE_DIR, 'node_modules', '.bin', 'claude'));

export const attestation = (changes: Record<string, unknown> = {}) =>
  JSON.stringify(
    {
      plan_tier: 'Max plan',
      fable_access: 'included_subscription',
      usage_credits_enabled_for_project: false,
      subscription_login_confirmed: true,
      checked_at: localDate(new Date()),
      evidence: 'Made up for a test',
      ...changes,
    },
    null,
    2,
  );

const LOGIN = {
  claudeAiOauth: {
    accessToken: 'made-up',
    refreshToken: 'made-up',
    expiresAt: 4e12,
    scopes: ['user:inference', 'user:profile'],
    subscriptionType: 'max',
  },
};

export interface UserOptions {
  /** What the API answers. By default it repairs `invoice`. */
  script?: Script;
  /** Files for the project folder, which starts with a valid attestation. */
  files?: Record<string, string>;
  projectName?: string;
  /** The executable behind the `claude` wrapper. */
  client?: string;
  env?: Record<string, string>;
}

export interface Ended {
  stdout: string;
  stderr: string;
  exitCode?: number | undefined;
  signal?: string | undefined;
}

/** As much of a child process as tests use. */
export interface Command extends Promise<Ended> {
  stderr: Readable;
  readonly exitCode: number | null;
  kill(signal?: NodeJS.Signals): boolean;
}

const MAC_TMPDIR = `/var/folders/xx/${'x'.repeat(30)}/T/`;

/** A TMPDIR like a Mac's: at least as long, reached through a link, and with a slash at its end. */
function makeMacTmp(root: string): string {
  const inner = `var/${'x'.repeat(Math.max(2, MAC_TMPDIR.length - `${root}/var//T/`.length))}/T/`;
  mkdirSync(join(root, 'private', inner), { recursive: true });
  symlinkSync('private/var', join(root, 'var'));
  return join(root, inner);
}

/** A throwaway home with a made-up login, a project folder, and a `claude` that talks to a scripted API. */
export async function createUser(
  options: UserOptions,
  root = realpathSync(mkdtempSync(join(tmpdir(), 'u-'))),
) {
  const [home, projectDir, bin] = ['home', options.projectName ?? 'project', 'bin'].map((name) =>
    join(root, name),
  ) as [string, string, string];
  const tmp = makeMacTmp(root);
  writeFiles(home, { '.claude/.credentials.json': JSON.stringify(LOGIN) });
  writeFiles(projectDir, { 'access-attestation.json': attestation(), ...options.files });

  let script = options.script ?? repairs;
  const api = await startScriptedApi((request) => script(request));
  const link = join(root, 'client');
  const installClient = (client: string) => {
    symlinkSync(client, `${link}.new`);
    renameSync(`${link}.new`, link);
    writeFiles(bin, {
      claude: `#!/bin/sh
case " $* " in
  *" auth "* | *" --version "*) ;;
  *) export ANTHROPIC_BASE_URL="\${ANTHROPIC_BASE_URL:-${api.url}}" ;;
esac
export HTTPS_PROXY=${api.url} NO_PROXY=127.0.0.1 CLAUDE_CODE_MAX_RETRIES=0
exec ${shellQuote(link)} "$@"
`,
    });
  };
  installClient(options.client ?? CURRENT_CLIENT);

  const env: Record<string, string> = {
    ...options.env,
    HOME: home,
    TMPDIR: tmp,
    PATH: `${bin}:${options.env?.['PATH']}`,
  };
  const start = (args: string[], moreEnv: Record<string, string> = {}) =>
    execa(process.execPath, [CALIBRATE, ...args], {
      cwd: projectDir,
      env: { ...env, ...moreEnv },
      extendEnv: false,
      reject: false,
      stdin: 'ignore',
    });

  return {
    root,
    home,
    projectDir,
    bin,
    env,
    api,
    /** Swaps the client, as an upgrade does. */
    installClient,
    setScript: (next: Script) => void (script = next),
    start,
    calibrate: (...args: string[]): Command => start(args),
    calibrateWith: (moreEnv: Record<string, string>, ...args: string[]): Command => start(args, moreEnv),
    /** The efforts of the sessions that reached the API, in order. */
    sessions: () =>
      api.requests.filter(({ index }) => index === 0).map(({ body }) => body.output_config?.effort),
    runs: () => listRuns(projectDir).map(({ run }) => run),
    read: (path: string) => readFileSync(join(projectDir, path), 'utf8'),
    /** The processes that still carry this user's folders in their command line or environment. */
    async processes(): Promise<string[]> {
      const { stdout } = await execa('ps', ['axeww', '-o', 'pid=', '-o', 'command=']);
      return stdout.split('\n').filter((line) => line.includes(root));
    },
  };
}
export type User = Awaited<ReturnType<typeof createUser>>;

const inHome = (mac: string, linux: string) =>
  `${process.platform === 'darwin' ? `Library/${mac}` : linux}/effort-calibrator`;

/** The product's folders, from the home folder. */
export const DATA_FOLDER = inHome('Application Support', '.local/share');
export const CACHE_FOLDER = inHome('Caches', '.cache');

/** The user's settings file, from the home folder. */
export const SETTINGS_FILE = `${inHome('Preferences', '.config')}/settings.yaml`;

/** What the client answers, for a minute, when it is asked for the plan's usage. The week is given in percent. */
export function seedUsage(
  { home }: User,
  weekUsed: number,
  { credits = false, resetsInMs = 86_400_000 } = {},
): void {
  const resets_at = new Date(Date.now() + resetsInMs).toISOString();
  const utilization = {
    five_hour: { utilization: 1, resets_at },
    seven_day: { utilization: weekUsed, resets_at },
    limits: [],
    extra_usage: { is_enabled: credits, monthly_limit: null, used_credits: null, utilization: null },
  };
  const cachedUsageUtilization = { accountUuid: 'made-up', fetchedAtMs: Date.now(), utilization };
  writeFiles(home, {
    '.claude.json': JSON.stringify({ oauthAccount: { accountUuid: 'made-up' }, cachedUsageUtilization }),
  });
}

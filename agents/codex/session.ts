// One Codex process: the proof of its setting, its turns, and the limits on them.
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { ExplainedError, type Cause } from '../../core/errors.ts';
import { ListPrices } from '../../core/experiment/arm.ts';
import { Cutoff, versionChanged, type Ending } from '../../core/run/ending.ts';
import { isWithin } from '../../host/system/paths.ts';
import type { Expected, Job } from '../agent.ts';
import { MAX_OUTPUT_BYTES } from '../shared/raw-files.ts';
import { startWatchdog, type TimeLimits } from '../shared/watchdog.ts';
import {
  creditsCauses,
  fullUntilMs,
  Limit,
  readAllowance,
  readLimits,
  recordLimit,
  windowsIn,
} from './allowance.ts';
import { Config, Gone, listSkills, Refused, startAppServer, type AppServer } from './app-server.ts';
import { CREDITS_TOOK_OVER, hasSucceeded, planLimit, type Session } from './ending.ts';
import { Account, accountCauses, isStandardTier, routeCauses, type Login } from './login.ts';
import { Observer, Thread } from './observer.ts';
import { PROFILE, type Stage } from './stage.ts';

/** How long Codex gets to end a turn that is interrupted, and to report its tokens. */
const GRACE_MS = 3000;

export interface SessionOptions
  extends TimeLimits, Partial<Pick<Job, 'onTurn' | 'onCutoff' | 'onOverage' | 'budgetUsd' | 'signal'>> {
  messages: string[];
  expected: Pick<Expected, 'arm' | 'model' | 'effort' | 'version'>;
  maxTurns?: number;
  maxCostUsd?: number;
  prices?: ListPrices | null | undefined;
  /** Absent for a scripted model. */
  plan?: { login: Login; renew(refused: Login): Promise<Login>; creditsEnabled: boolean } | undefined;
  record?: (stream: 'stdout' | 'stderr', chunk: Buffer) => void;
}

/** Runs one Codex process to its end, and leaves no process behind. */
export async function runSession(
  stage: Stage,
  options: SessionOptions,
): Promise<Session & { wallClockMs: number }> {
  const { messages, plan, signal } = options;
  signal?.throwIfAborted();
  const observer = new Observer(options.prices);
  const session: Session = { observer, cutoff: null, stoppedBy: undefined, messageCount: messages.length };
  let turn: Promise<{ threadId: string; turnId: string }> | undefined;
  let turnEnded = () => {};
  let isStopping = false;
  let failure: { error: unknown } | undefined;

  const stop = () => {
    if (isStopping) return;
    isStopping = true;
    if (!turn) return void server.end();
    turn.then((ids) => server.call('turn/interrupt', ids, z.unknown())).catch(() => {});
    void sleep(GRACE_MS, undefined, { ref: false }).then(server.end);
  };
  // A callback that fails, as on a full disk, must not leave the client spending.
  const safely = (work: () => void) => {
    try {
      work();
    } catch (error) {
      failure ??= { error };
      stop();
    }
  };
  const cut = (cutoff: Cutoff) => {
    if (isStopping || hasSucceeded(observer, messages.length)) return;
    session.cutoff = cutoff;
    stop();
    safely(() => options.onCutoff?.(cutoff));
  };
  const watchdog = startWatchdog(
    options,
    stage.cwd,
    () => {
      const { isApiAnswering } = observer;
      const isCommandRunning = observer.isAt('commandExecution');
      // Codex passes on nothing while the model reasons, and itself retries a stream that has gone silent.
      return {
        isCommandRunning,
        isApiAnswering,
        awaitsCommand: isApiAnswering && (isCommandRunning || observer.isAt('reasoning')),
      };
    },
    cut,
  );

  /** The next request may be on its way already, so this is as early as a limit can be kept. */
  const keepLimits = () => {
    const { replies, costUsd, dearestReplyUsd } = observer;
    const isLast = observer.mayBeDone && observer.turns.length === messages.length - 1;
    if (replies - Number(observer.mayBeDone) >= (options.maxTurns ?? Infinity)) cut('turns');
    else if (costUsd === null || isLast) return;
    else if (costUsd >= (options.maxCostUsd ?? Infinity)) cut('cost');
    else if (costUsd + 2 * dearestReplyUsd > (options.budgetUsd ?? Infinity)) cut('budget');
  };
  const heedPlan = (limit: Limit) => {
    recordLimit(limit);
    // Without credits the server refuses the next request by itself.
    if (fullUntilMs([limit], options.expected.model) === undefined || !readAllowance().has_credits) return;
    session.stoppedBy = CREDITS_TOOK_OVER;
    stop();
    options.onOverage?.();
  };

  let [bytes, told] = [0, 0];
  const server = startAppServer(stage, {
    sweep: messages.length > 0,
    onOutput: (stream, chunk) =>
      safely(() => {
        if ((bytes += chunk.length) > MAX_OUTPUT_BYTES) return cut('output');
        options.record?.(stream, chunk);
        watchdog.check();
      }),
    onMessage: (message) =>
      safely(() => {
        // What is not stored must not count, or `verify` would find other figures.
        if (bytes > MAX_OUTPUT_BYTES) return;
        const event = observer.observe(message);
        watchdog.heard();
        if (event?.method === 'turn/completed') turnEnded();
        if (event?.method === 'model/rerouted') stop();
        if (event?.method === 'thread/tokenUsage/updated') keepLimits();
        if (event?.method === 'account/rateLimits/updated' && plan) heedPlan(event.params.rateLimits);
        if (observer.modelCalls > told) options.onTurn?.((told = observer.modelCalls));
      }),
    answer: (method) =>
      plan && method === 'account/chatgptAuthTokens/refresh'
        ? plan.renew(plan.login).then((login) => (plan.login = login))
        : undefined,
  });
  const interrupt = () => cut('interrupted');
  signal?.addEventListener('abort', interrupt);

  try {
    session.stoppedBy = await shakeHands(server, stage, options);
    for (const text of messages) {
      const threadId = observer.thread?.thread.id;
      if (
        !threadId ||
        isStopping ||
        session.stoppedBy ||
        observer.turns.some(({ status }) => status !== 'completed')
      )
        break;
      const ended = new Promise<void>((resolve) => (turnEnded = resolve));
      turn = server
        .call(
          'turn/start',
          { threadId, input: [{ type: 'text', text }] },
          z.object({ turn: z.object({ id: z.string() }) }),
        )
        .then((started) => ({ threadId, turnId: started.turn.id }));
      await turn;
      await Promise.race([ended, server.gone]);
      turn = undefined;
    }
  } catch (error) {
    if (!(error instanceof ExplainedError)) failure ??= { error };
    // One that died after its prompt, or that was stopped, has said nothing against its setting.
    else if (!isStopping && !(turn && error instanceof Gone))
      session.stoppedBy = { outcome: 'parked', causes: error.causes };
  }
  watchdog.check();
  const wallClockMs = watchdog.awakeMs();
  watchdog.stop();
  signal?.removeEventListener('abort', interrupt);
  await server.end();
  if (failure) throw failure.error;
  return { ...session, cutoff: standingCutoff(session.cutoff, observer, messages.length), wallClockMs };
}

/** A success that crossed with our stopping it was paid for, and stands. */
export function standingCutoff(
  cutoff: Cutoff | null,
  observer: Observer,
  messageCount: number,
): Cutoff | null {
  return hasSucceeded(observer, messageCount) && ['interrupted', 'cost', 'budget'].includes(cutoff ?? '')
    ? null
    : cutoff;
}

/** Asks the very process that will make the calls, before it has a prompt. Gives the ending if it must get none. */
async function shakeHands(
  server: AppServer,
  stage: Stage,
  { expected, plan }: SessionOptions,
): Promise<Ending | undefined> {
  await server.initialize();
  if (plan) {
    const limits = await signIn(server, plan.login);
    if (!limits) return { outcome: 'void', reason: "The plan's limits could not be read." };
    const causes = [...limitCauses(limits), ...creditsCauses(plan.creditsEnabled)];
    if (causes.length > 0) return { outcome: 'parked', causes };
    const resetsAtMs = fullUntilMs(limits, expected.model);
    if (resetsAtMs) return planLimit(resetsAtMs);
  }
  const [config, skills] = await Promise.all([
    server.call('config/read', { includeLayers: true }, Config),
    listSkills(server, stage.cwd),
  ]);
  // Before the thread, which would start any server that managed settings name.
  const loosened = [...routeCauses(plan ? config : { ...config, layers: [] }), ...guardCauses(config, stage)];
  if (loosened.length > 0) return { outcome: 'parked', causes: loosened };
  const others = skills
    .filter(({ path }) => !isWithin(stage.skillsDir, path))
    .map(({ path }) => ({ path, enabled: false }));
  // Naming the folder would make Codex trust the rules and servers in the workspace's own `.codex`.
  const thread = await server.call(
    'thread/start',
    { ephemeral: true, ...(!plan && { modelProvider: stage.provider }), config: { 'skills.config': others } },
    Thread,
  );
  const causes = threadCauses(thread, stage, expected);
  return causes.length > 0 ? { outcome: 'parked', causes } : undefined;
}

/** Gives the plan's limits, unless the account's server is out of reach. */
async function signIn(server: AppServer, login: Login): Promise<Limit[] | undefined> {
  await server.call('account/login/start', { type: 'chatgptAuthTokens', ...login }, z.unknown());
  try {
    const [account, limits] = await Promise.all([
      server.call('account/read', {}, Account),
      readLimits(server),
    ]);
    const causes = accountCauses(account);
    if (causes.length > 0) throw new ExplainedError(...causes);
    return limits;
  } catch (error) {
    if (error instanceof Refused) return undefined;
    throw error;
  }
}

export function limitCauses(limits: Limit[]): Cause[] {
  if (windowsIn(limits).length > 0) return [];
  return [
    {
      problem: 'Codex reports no limits for your plan, so nothing shows that it covers these calls.',
      remedy: 'Sign in with a ChatGPT plan that includes Codex, and is not billed by use.',
    },
  ];
}

/** Managed settings and a wrapper's flags outrank ours. */
function guardCauses({ config }: Config, { guards }: Stage): Cause[] {
  const withoutNulls = (value: unknown): unknown =>
    JSON.parse(JSON.stringify(value ?? {}, (_key, each: unknown) => each ?? undefined));
  return Object.keys(guards)
    .filter((key) => !isDeepStrictEqual(withoutNulls(config[key]), guards[key]))
    .map((key) => ({
      problem: `Something changes Codex's ${key} from what a trial needs.`,
      remedy:
        "Take it out of Codex's managed settings, such as /etc/codex/config.toml, or out of any wrapper of `codex`.",
    }));
}

function threadCauses(
  thread: Thread,
  stage: Stage,
  { arm, model, effort, version }: SessionOptions['expected'],
): Cause[] {
  const remedy = 'Remove what overrides it, which may be a managed setting or a wrapper of `codex`.';
  const faults = [
    thread.model !== model && `Arm ${arm} asks for ${model}, but Codex would use ${thread.model}.`,
    (thread.reasoningEffort ?? null) !== effort &&
      `Arm ${arm} asks for ${effort ?? 'no'} effort, but Codex would send ${thread.reasoningEffort ?? 'its default'}.`,
    thread.modelProvider !== stage.provider &&
      `Codex would pay the provider ${thread.modelProvider}, and not use your plan.`,
    !isStandardTier(thread.serviceTier) &&
      `Codex would use the ${thread.serviceTier} tier, which uses more of your allowance.`,
    (thread.activePermissionProfile?.id !== PROFILE || thread.approvalPolicy !== 'never') &&
      `Codex would run ${arm} without its strict sandbox.`,
  ];
  const { cliVersion } = thread.thread;
  return [
    ...faults.flatMap((problem) => (problem ? { problem, remedy } : [])),
    ...(cliVersion === version ? [] : [versionChanged(version, cliVersion)]),
  ];
}

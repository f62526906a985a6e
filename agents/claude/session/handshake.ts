import * as z from 'zod';
import type { Cause } from '../../../core/errors.ts';
import { isOnEveryPlan } from '../../../core/evidence/subscription.ts';
import { sameModel } from '../../../core/experiment/model-names.ts';
import { versionChanged } from '../../../core/run/ending.ts';
import type { Expected } from '../../agent.ts';
import { meteredLogin, routeCauses } from '../account/routes.ts';
import { controlRequest } from './events.ts';

/** Asked of the very process that will make the calls, before it is given a prompt. Neither reaches a model. */
export const QUESTIONS = ['initialize', 'get_settings'] as const;

/** `hooks` are those that the client is to call back. */
export const handshakeLines = (hooks?: object) =>
  controlRequest('initialize', { hooks }) + controlRequest('get_settings');

/** `get_usage` gives a number, but also reads through the user's transcripts each time. */
export const COST_QUESTION = 'get_session_cost';

const CostAnswer = z.object({ text: z.string() }).optional();

/** The dollars in the client's answer to COST_QUESTION. */
export function costIn(answer: unknown): number | undefined {
  const text = CostAnswer.safeParse(answer).data?.text ?? '';
  const amount = /\$(\d[\d,]*(?:\.\d+)?)/.exec(text)?.[1];
  return amount === undefined ? undefined : Number(amount.replaceAll(',', ''));
}

export const NO_COST: Cause = {
  problem: 'The client does not say what a session has cost so far, so no cap could be kept.',
  remedy: 'Upgrade Claude Code and effort-calibrator.',
};

export const Handshake = z.object({
  initialize: z.object({
    account: z.object({
      tokenSource: z.string().nullish(),
      apiKeySource: z.string().nullish(),
      apiProvider: z.string().nullish(),
    }),
    claude_code_version: z.string().optional(),
  }),
  get_settings: z.object({
    applied: z.object({ model: z.string(), effort: z.string().nullish() }),
    effective: z.object({
      sandbox: z
        .object({
          enabled: z.boolean().optional(),
          allowUnsandboxedCommands: z.boolean().optional(),
          excludedCommands: z.array(z.string()).optional(),
        })
        .optional(),
      env: z.record(z.string(), z.unknown()).optional(),
      apiKeyHelper: z.unknown().optional(),
      availableModels: z.array(z.string()).optional(),
    }),
  }),
});
export type Handshake = z.infer<typeof Handshake>;

export interface Expectation extends Expected {
  /** The subscription does not include Fable. */
  withoutFable?: boolean | undefined;
}

export const NO_HANDSHAKE: Cause = {
  problem: 'The client did not say which login, model and effort it would use.',
  remedy: 'Upgrade Claude Code and effort-calibrator.',
};

/** `keyHelper` is the command by which a metered client was told to get its key. */
export function handshakeCauses(answers: unknown, expected: Expectation, keyHelper?: string): Cause[] {
  const handshake = Handshake.safeParse(answers).data;
  if (!handshake) return [NO_HANDSHAKE];
  const { initialize, get_settings } = handshake;
  const { sandbox, env = {} } = get_settings.effective;
  const causes = [...appliedCauses(get_settings.applied, expected), ...routeCauses(env, 'managed settings')];
  if (
    sandbox?.enabled !== true ||
    sandbox.allowUnsandboxedCommands !== false ||
    sandbox.excludedCommands?.length
  ) {
    causes.push({
      problem: `The client would run ${expected.arm} without its strict sandbox.`,
      remedy: "Check the arm's `settings`, since one invalid field drops them all, and any managed settings.",
    });
  }
  const version = initialize.claude_code_version ?? expected.version;
  if (version !== expected.version) causes.push(versionChanged(expected.version, version));

  if (expected.withoutFable && !isOnEveryPlan(get_settings.applied.model))
    causes.push(notIncluded(get_settings.applied.model));
  const offered = get_settings.effective.availableModels ?? [];
  const forSubagents = offered.find((model) => !isOnEveryPlan(model) && !isOnEveryPlan(`claude-${model}`));
  if (expected.withoutFable && forSubagents)
    causes.push(
      notIncluded(
        `${forSubagents} for a subagent that asks for it`,
        'Take it out of availableModels in managed settings.',
      ),
    );
  if (expected.metered) return [...causes, ...keyCauses(handshake, keyHelper)];

  const { tokenSource, apiKeySource, apiProvider } = initialize.account;
  const metered =
    (apiKeySource ?? 'none') !== 'none' ||
    (apiProvider ?? 'firstParty') !== 'firstParty' ||
    !['none', 'claude.ai', 'CLAUDE_CODE_OAUTH_TOKEN'].includes(tokenSource ?? 'none');
  if (metered && !expected.rehearsal) causes.push(meteredLogin([apiKeySource ?? tokenSource, apiProvider]));
  return causes;
}

function keyCauses({ initialize, get_settings }: Handshake, keyHelper: string | undefined): Cause[] {
  const { tokenSource, apiKeySource, apiProvider } = initialize.account;
  const isOurKey =
    keyHelper !== undefined &&
    get_settings.effective.apiKeyHelper === keyHelper &&
    apiKeySource === 'apiKeyHelper' &&
    ['none', 'apiKeyHelper'].includes(tokenSource ?? 'none') &&
    (apiProvider ?? 'firstParty') === 'firstParty';
  if (isOurKey) return [];
  return [
    {
      problem: `Claude Code would not use the stored API key alone (${[apiKeySource, tokenSource, apiProvider].filter(Boolean).join(', ')}).`,
      remedy:
        'Remove the other credential or provider, which managed settings or a wrapper of `claude` may set.',
    },
  ];
}

export function notIncluded(
  model: string,
  remedy = 'Remove what maps the arm to it, or name another model in the experiment and run `calibrate cancel`.',
): Cause {
  return {
    problem: `The client would use ${model}, which your plan does not include, and would bill it to usage credits without asking.`,
    remedy,
  };
}

export function appliedCauses(
  applied: Handshake['get_settings']['applied'],
  { arm, model, effort }: Pick<Expectation, 'arm' | 'model' | 'effort'>,
): Cause[] {
  if (!isAlias(model) && !sameModel(applied.model, model)) {
    return [
      {
        problem: `Arm ${arm} asks for ${model}, but the client would use ${applied.model}.`,
        remedy: 'Name that model, or remove what remaps it.',
      },
    ];
  }
  if (effort === null || applied.effort === effort) return [];
  return [
    {
      problem: `Arm ${arm} asks for ${effort} effort, but the client would send ${applied.effort ?? 'none'} for ${applied.model}.`,
      remedy:
        'Choose a level that the model has (`effort: none` if it has none), or lift the cap or override.',
    },
  ];
}

/** An alias such as `opus` stands for whichever model the client maps it to. */
function isAlias(model: string): boolean {
  return !model.startsWith('claude-');
}

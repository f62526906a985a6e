import { existsSync, rmSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import * as prompts from '@clack/prompts';
import { Option, type Command } from 'commander';
import * as z from 'zod';
import { action, type Invocation } from '../../../client/action.ts';
import { note } from '../../../client/terminal/output.ts';
import { canPrompt, confirm } from '../../../client/terminal/prompts.ts';
import { EXIT, InputError } from '../../../core/errors.ts';
import {
  isKnownToIncludeFable,
  lacksFable,
  NOT_INCLUDED,
  PLAN_TIERS,
  TIERS_WITHOUT_FABLE,
} from '../../../core/evidence/subscription.ts';
import { shellQuote } from '../../../core/text.ts';
import { preflightOf } from '../../../host/run/context.ts';
import { recordRenewal, registeredOriginals } from '../../../host/run/hashes.ts';
import { listRuns } from '../../../host/run/list.ts';
import { visibleProjects } from '../../../host/run/projects.ts';
import { apiKeyPath } from '../../../host/system/api-key.ts';
import { writeAtomic, writeJson } from '../../../host/system/files.ts';
import { settingsPath, setUserSetting } from '../../../host/system/settings.ts';
import { attestationSchema } from '../account/attestation.ts';
import { NAME_TOKEN_COMMAND, STORE_KEY } from '../account/routes.ts';
import {
  attestationPath,
  forgetCreditsSeen,
  freshnessNow,
  readAttestation,
  reportedPlan,
} from '../account/subscription.ts';
import { tokenFrom } from '../account/token.ts';

const SUBSCRIPTION_FLAGS = [
  'plan',
  'included',
  'creditsOff',
  'subscriptionLogin',
  'evidence',
  'checkedAt',
  'tokenStdin',
  'tokenCommand',
];

export function declare(command: Command): void {
  command
    .option(
      '--plan <tier>',
      'as Settings > Usage names it: Max, Ultra, Pro, or such as "standard seat on Team plan" (or premium, or seat-based Enterprise)',
    )
    .option('--included', 'Fable is included in the subscription (not on Pro or a standard seat)')
    .option('--credits-off', 'usage credits are turned off')
    .option('--subscription-login', 'Claude Code is signed in with that subscription')
    .option('--evidence <text>', 'what Settings > Usage showed')
    .option('--checked-at <date>', 'when you looked (default: today)')
    .option(
      '--token-command <command>',
      'instead, name a shell command that prints a token from `claude setup-token`',
    )
    .option('--token-stdin', 'say how to use a token, which is not stored')
    .addOption(
      new Option(
        '--api-key-stdin',
        'instead, store an API key for `run --metered`, read from standard input',
      ).conflicts([...SUBSCRIPTION_FLAGS, 'forgetApiKey']),
    )
    .addOption(
      new Option('--forget-api-key', 'instead, remove the stored API key').conflicts(SUBSCRIPTION_FLAGS),
    )
    .action(action(attest));
}

const Options = z.object({
  plan: z.string().optional(),
  included: z.boolean().optional(),
  creditsOff: z.boolean().optional(),
  subscriptionLogin: z.boolean().optional(),
  evidence: z.string().optional(),
  checkedAt: z.string().optional(),
  tokenStdin: z.boolean().default(false),
  tokenCommand: z.string().trim().min(1).optional(),
  apiKeyStdin: z.boolean().default(false),
  forgetApiKey: z.boolean().default(false),
});

async function attest({ projectDir, options, isStep }: Invocation): Promise<number> {
  const { tokenStdin, tokenCommand, apiKeyStdin, forgetApiKey, ...typed } = Options.parse(options);
  if (tokenStdin)
    throw new InputError({
      problem: "Claude Code's terms ask tools not to store your login token, so nothing was read or written.",
      remedy: NAME_TOKEN_COMMAND,
    });
  if (tokenCommand) return nameTokenCommand(tokenCommand);
  if (apiKeyStdin) return storeKey();
  if (forgetApiKey) return forgetKey();

  const path = attestationPath(projectDir);
  const given = await withReported(typed);
  // A plan that is new here has Fable only if the user says so.
  const withoutFable = given.plan !== undefined && !isKnownToIncludeFable(given.plan);
  const complete =
    given.plan && (given.included ?? withoutFable) && given.creditsOff && given.subscriptionLogin;
  if (!complete && !canPrompt()) {
    throw new InputError({
      problem: 'There is no terminal to ask at.',
      remedy: `If Settings > Usage shows all of it, run: calibrate attest --plan ${shellQuote(given.plan ?? 'Max')}${withoutFable ? '' : ' --included'} --credits-off --subscription-login`,
    });
  }
  const answers = complete ? given : await askForAttestation(given);
  saveAttestation(path, answers);
  if (!answers.included && !isStep)
    note(
      'Your plan does not include Fable, which the built-in experiments name. Start with: calibrate run quick --model opus',
    );
  renewUnfinishedRuns(path);
  return EXIT.ok;
}

/** A run stops if a file that it registered is edited, so each is told that this one was renewed. */
function renewUnfinishedRuns(path: string): void {
  const { fable_access } = readAttestation(path);
  for (const { run } of visibleProjects().flatMap((dir) => listRuns(dir))) {
    if (!run.isUnfinished() || !registeredOriginals(run).has(path)) continue;
    if (fable_access !== NOT_INCLUDED || preflightOf(run).fable_access === NOT_INCLUDED) {
      recordRenewal(run, path);
      note(`${run.id} goes on under the new attestation.`);
    } else
      note(
        `${run.id} began on a plan that includes Fable, and cannot go on without it. \`calibrate cancel\` gives it up, and keeps its trials.`,
      );
  }
}

async function readSecret(noun: string, remedy: string): Promise<string> {
  const secret = (await text(process.stdin)).trim();
  if (/^\S+$/.test(secret)) return secret;
  throw new InputError({ problem: `Standard input does not hold one ${noun}.`, remedy });
}

function nameTokenCommand(command: string): number {
  tokenFrom(command);
  setUserSetting('token_command', command);
  note(`Wrote token_command to ${settingsPath()}. Runs use the token that it prints in place of your login.`);
  return EXIT.ok;
}

async function storeKey(): Promise<number> {
  const key = await readSecret('key', STORE_KEY);
  // The client sends it as a bearer token too, so a subscription's token in its place might be honoured.
  if (/^sk-ant-o[ar]t/.test(key)) {
    throw new InputError({
      problem: "That is a subscription's token, not an API key.",
      remedy: NAME_TOKEN_COMMAND,
    });
  }
  if (!/^[\w.-]+$/.test(key)) {
    throw new InputError({
      problem: 'That has characters which no API key has.',
      remedy: `Give the key alone, with no quotes and no variable's name. ${STORE_KEY}`,
    });
  }
  writeAtomic(apiKeyPath(), `${key}\n`, 0o600);
  note(
    `Wrote ${apiKeyPath()}, which only you can read. Only \`calibrate run --metered\` uses it, and that spends real money. \`calibrate attest --forget-api-key\` removes it.`,
  );
  return EXIT.ok;
}

function forgetKey(): number {
  const wasStored = existsSync(apiKeyPath());
  rmSync(apiKeyPath(), { force: true });
  note(
    wasStored
      ? `Removed ${apiKeyPath()}. The key itself stays valid until you revoke it.`
      : 'No API key was stored.',
  );
  return EXIT.ok;
}

export async function offerAttestation(projectDir: string): Promise<void> {
  const path = attestationPath(projectDir);
  if (existsSync(path) || !canPrompt()) return;
  if (await confirm('There is no attestation of your plan yet. Write one now?'))
    saveAttestation(path, await askForAttestation(await withReported({})));
}

interface Answers {
  plan?: string | undefined;
  included?: boolean | undefined;
  creditsOff?: boolean | undefined;
  subscriptionLogin?: boolean | undefined;
  evidence?: string | undefined;
  checkedAt?: string | undefined;
}

const output = process.stderr;

/** A user who names no plan is asked only what the client cannot tell. */
async function withReported(typed: Answers): Promise<Answers> {
  const reported = typed.plan ? undefined : await reportedPlan().catch(() => undefined);
  if (!reported) return typed;
  const { plan } = reported;
  return {
    ...(plan && {
      plan,
      included: isKnownToIncludeFable(plan),
      evidence: 'Claude Code reported the plan, and that usage credits are off.',
    }),
    creditsOff: true,
    subscriptionLogin: true,
    ...typed,
  };
}

/** Asks for whatever the flags left out. */
async function askForAttestation(given: Answers): Promise<Answers> {
  const answered = async <Value>(question: Promise<Value>): Promise<Exclude<Value, symbol>> => {
    const answer = await question;
    if (typeof answer === 'symbol') throw new DOMException('Cancelled', 'AbortError');
    return answer as Exclude<Value, symbol>;
  };
  const yesNo = (message: string) => answered(prompts.confirm({ message, initialValue: false, output }));
  const options = [...PLAN_TIERS, ...TIERS_WITHOUT_FABLE, 'another plan'].map((value) => ({ value }));
  note('Open Settings > Usage on claude.ai, and answer from what it shows.');
  const chosen =
    given.plan ?? (await answered(prompts.select({ message: 'Which plan are you on?', options, output })));
  const plan =
    chosen === 'another plan'
      ? await answered(prompts.text({ message: 'What is it called?', output }))
      : chosen;
  return {
    ...given,
    plan,
    included:
      given.included ?? (!lacksFable(plan) && (await yesNo('Is Fable included in your subscription?'))),
    creditsOff: given.creditsOff ?? (await yesNo('Are usage credits turned off?')),
    subscriptionLogin:
      given.subscriptionLogin ?? (await yesNo('Is Claude Code signed in with that subscription?')),
    evidence:
      given.evidence ??
      (await answered(
        prompts.text({ message: 'What did the page show? (optional)', defaultValue: '', output }),
      )),
  };
}

function saveAttestation(path: string, answers: Answers): void {
  const freshness = freshnessNow();
  const claim = {
    plan_tier: answers.plan ?? '',
    fable_access: answers.included ? 'included_subscription' : NOT_INCLUDED,
  };
  const attestation = attestationSchema(freshness, claim).safeParse({
    ...claim,
    usage_credits_enabled_for_project: !answers.creditsOff,
    subscription_login_confirmed: Boolean(answers.subscriptionLogin),
    checked_at: answers.checkedAt ?? freshness.today,
    evidence: answers.evidence ?? '',
  });
  if (!attestation.success) {
    throw new InputError(
      ...attestation.error.issues.map(({ path: key, message }) => ({
        problem: `Nothing was written: ${key.join('.')} would park every run.`,
        remedy: `${message}.`,
      })),
    );
  }
  writeJson(path, { format: 1, ...attestation.data });
  forgetCreditsSeen();
  note(`Wrote ${path}. It is good for ${freshness.maxAgeDays} days.`);
}

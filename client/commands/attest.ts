import { existsSync, rmSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { Option, type Command } from 'commander';
import * as z from 'zod';
import { lacksFable } from '../../core/claude/attestation.ts';
import { STORE_KEY } from '../../core/claude/routes.ts';
import { EXIT, InputError } from '../../core/errors.ts';
import { shellQuote } from '../../core/text.ts';
import { apiKeyPath } from '../../host/claude/api-key.ts';
import { tokenPath } from '../../host/claude/launch.ts';
import { attestationPath } from '../../host/claude/subscription.ts';
import { registeredOriginals } from '../../host/run/hashes.ts';
import { listRuns } from '../../host/run/list.ts';
import { knownProjects } from '../../host/run/projects.ts';
import { writeAtomic } from '../../host/system/files.ts';
import { action, type Invocation } from '../action.ts';
import { askForAttestation, saveAttestation } from '../terminal/attestation-prompts.ts';
import { note } from '../terminal/output.ts';
import { canPrompt } from '../terminal/prompts.ts';

const SUBSCRIPTION_FLAGS = [
  'plan',
  'included',
  'creditsOff',
  'subscriptionLogin',
  'evidence',
  'checkedAt',
  'tokenStdin',
];

export function declare(command: Command): void {
  command
    .option(
      '--plan <tier>',
      'Max, Pro, or such as "standard seat on Team plan" (or premium, or seat-based Enterprise)',
    )
    .option('--included', 'Fable is included in the subscription (not on Pro or a standard seat)')
    .option('--credits-off', 'usage credits are turned off')
    .option('--subscription-login', 'Claude Code is signed in with that subscription')
    .option('--evidence <text>', 'what Settings > Usage showed')
    .option('--checked-at <date>', 'when you looked (default: today)')
    .option('--token-stdin', 'instead, store a token from `claude setup-token`, read from standard input')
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
  apiKeyStdin: z.boolean().default(false),
  forgetApiKey: z.boolean().default(false),
});

async function attest({ projectDir, options }: Invocation): Promise<number> {
  const { tokenStdin, apiKeyStdin, forgetApiKey, ...given } = Options.parse(options);
  if (tokenStdin) return storeToken();
  if (apiKeyStdin) return storeKey();
  if (forgetApiKey) return forgetKey();

  const path = attestationPath(projectDir);
  refuseUnderPaidRun(path);
  const withoutFable = lacksFable(given.plan ?? '');
  const complete =
    given.plan && (given.included ?? withoutFable) && given.creditsOff && given.subscriptionLogin;
  if (!complete && !canPrompt()) {
    throw new InputError({
      problem: 'There is no terminal to ask at.',
      remedy: `If Settings > Usage shows all of it, run: calibrate attest --plan ${withoutFable ? shellQuote(given.plan ?? '') : 'Max --included'} --credits-off --subscription-login`,
    });
  }
  saveAttestation(path, complete ? given : await askForAttestation(given));
  return EXIT.ok;
}

/** A changed attestation voids any run that registered it. */
function refuseUnderPaidRun(path: string): void {
  const { run } =
    knownProjects()
      .flatMap((dir) => listRuns(dir))
      .find(({ run }) => run.isUnfinished() && run.hasAttempts() && registeredOriginals(run).has(path)) ?? {};
  if (!run) return;
  throw new InputError({
    problem: `The unfinished run ${run.id} in ${run.projectDir} registered this attestation, and a new one would void its paid trials.`,
    remedy:
      'Finish it with `calibrate run`, which needs no new attestation, or give it up with `calibrate cancel`.',
  });
}

async function readSecret(noun: string, remedy: string): Promise<string> {
  const secret = (await text(process.stdin)).trim();
  if (/^\S+$/.test(secret)) return secret;
  throw new InputError({ problem: `Standard input does not hold one ${noun}.`, remedy });
}

async function storeToken(): Promise<number> {
  const token = await readSecret(
    'token',
    'Copy the token from `claude setup-token`, then run: pbpaste | calibrate attest --token-stdin',
  );
  writeAtomic(tokenPath(), `${token}\n`, 0o600);
  note(
    `Wrote ${tokenPath()}, which only you can read. Runs use it in place of your login until you delete it.`,
  );
  return EXIT.ok;
}

async function storeKey(): Promise<number> {
  const key = await readSecret('key', STORE_KEY);
  // The client sends it as a bearer token too, so a subscription's token in its place might be honoured.
  if (/^sk-ant-o[ar]t/.test(key)) {
    throw new InputError({
      problem: "That is a subscription's token, not an API key.",
      remedy: 'Give it to `calibrate attest --token-stdin`.',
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

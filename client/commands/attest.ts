import { text } from 'node:stream/consumers';
import type { Command } from 'commander';
import * as z from 'zod';
import { EXIT, InputError } from '../../core/errors.ts';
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

export function declare(command: Command): void {
  command
    .option('--plan <tier>', 'Max, or a premium seat on a Team or seat-based Enterprise plan')
    .option('--included', 'Fable is included in the subscription')
    .option('--credits-off', 'usage credits are turned off')
    .option('--subscription-login', 'Claude Code is signed in with that subscription')
    .option('--evidence <text>', 'what Settings > Usage showed')
    .option('--checked-at <date>', 'when you looked (default: today)')
    .option('--token-stdin', 'instead, store a token from `claude setup-token`, read from standard input')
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
});

async function attest({ projectDir, options }: Invocation): Promise<number> {
  const { tokenStdin, ...given } = Options.parse(options);
  if (tokenStdin) return storeToken();

  const path = attestationPath(projectDir);
  refuseUnderPaidRun(path);
  const complete = given.plan && given.included && given.creditsOff && given.subscriptionLogin;
  if (!complete && !canPrompt()) {
    throw new InputError({
      problem: 'There is no terminal to ask at.',
      remedy:
        'If Settings > Usage shows all of it, run: calibrate attest --plan Max --included --credits-off --subscription-login',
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

async function storeToken(): Promise<number> {
  const token = (await text(process.stdin)).trim();
  if (!/^\S+$/.test(token)) {
    throw new InputError({
      problem: 'Standard input does not hold one token.',
      remedy: 'Copy the token from `claude setup-token`, then run: pbpaste | calibrate attest --token-stdin',
    });
  }
  writeAtomic(tokenPath(), `${token}\n`, 0o600);
  note(
    `Wrote ${tokenPath()}, which only you can read. Runs use it in place of your login until you delete it.`,
  );
  return EXIT.ok;
}

import { existsSync } from 'node:fs';
import * as z from 'zod';
import { EXIT } from '../../core/errors.ts';
import type { Plan } from '../../core/plan.ts';
import { REHEARSAL_NOTICE } from '../../core/report/run-report.ts';
import { forgetCreditsSeen } from '../../host/access/allowance.ts';
import { attestationPath } from '../../host/access/attestation.ts';
import { DEFAULT_EXPERIMENT, loadExperiment } from '../../host/experiments.ts';
import { draftPlan } from '../../host/gates/draft.ts';
import { machineName, rememberProject } from '../../host/projects.ts';
import { openRun, resumableRun, type Wish } from '../../host/runs/open.ts';
import type { Invocation } from '../action.ts';
import { detach, requireWorker } from '../detach.ts';
import { following } from '../follow.ts';
import { describeForecast, isMoreThanOnePair } from '../forecast.ts';
import { showOutcome } from '../outcome.ts';
import { note, print, printJson } from '../output.ts';
import { runHere } from '../run-here.ts';
import { withSequel } from '../sequel.ts';
import { canPrompt, confirm, interruption } from '../terminal.ts';
import { noteUpgrade } from '../upgrade-note.ts';

const Options = z.object({
  rehearse: z.boolean().default(false),
  yes: z.boolean().default(false),
  json: z.boolean().default(false),
  creditsEnabled: z.boolean().default(false),
  creditsOff: z.boolean().default(false),
  reserve: z.number().optional(),
  on: z.array(z.string()).optional(),
  wait: z.number(),
  detach: z.boolean().default(false),
});

export default async function run({ projectDir, args, options: typed }: Invocation): Promise<number> {
  const options = Options.parse(typed);
  const loaded = await loadExperiment(projectDir, args[0] ?? DEFAULT_EXPERIMENT);
  const asked: Wish = {
    projectDir,
    loaded,
    machine: machineName(),
    rehearsal: options.rehearse,
    origin: 'command',
  };
  const wish = withSequel(asked, typed);

  if (options.detach) requireWorker();
  const resumed = options.on ? undefined : resumableRun(wish);
  if (!options.on && !options.rehearse && !resumed?.plan()) await offerAttestation(projectDir);
  const plan = resumed?.plan() ?? draftPlan(wish);
  if (!resumed && !(await isAgreed(plan, projectDir, options))) {
    note('Nothing was started.');
    if (options.json)
      printJson({ run_id: null, decision: null, valid: false, reasons: ['Declined.'], pairs: 0 });
    return EXIT.failed;
  }
  if (options.rehearse) (options.json ? note : print)(REHEARSAL_NOTICE);
  if (options.on) {
    const { runOn } = await import('../run-on.ts');
    return runOn(wish, plan, { ...options, machines: options.on, waitMs: options.wait });
  }
  rememberProject(projectDir);
  if (options.creditsOff) forgetCreditsSeen();

  const signal = interruption();
  // Nothing was asked about a resumed run, so if it has ended meanwhile no new one may take its place.
  const opened = resumed ?? (await openRun(wish));
  const onClaim = () => {
    note(`${resumed ? 'Resuming' : 'Starting'} ${opened.id}`);
    const { credits_enabled, reserve_percent } = opened.record();
    opened.amend({
      origin: 'command',
      asked_at: new Date().toISOString(),
      credits_enabled: options.creditsEnabled || credits_enabled,
      reserve_percent: options.reserve ?? reserve_percent,
    });
  };
  if (options.detach) return detach(opened, onClaim, options.json);
  await following(opened, options.json, () => runHere(opened, signal, onClaim));
  if (options.rehearse) await noteUpgrade(opened, signal);
  return showOutcome(opened, options.json);
}

/** One pair on each machine named is what the command itself asks for. Anything more is asked about. */
async function isAgreed(
  plan: Plan,
  projectDir: string,
  { yes, on }: z.infer<typeof Options>,
): Promise<boolean> {
  if (plan.rehearsal || !isMoreThanOnePair(plan)) return true;
  for (const line of describeForecast(plan, projectDir)) note(line);
  return yes || confirm(`Spend this from your allowance${on ? `, on each of ${on.join(', ')}` : ''}?`);
}

async function offerAttestation(projectDir: string): Promise<void> {
  const path = attestationPath(projectDir);
  if (
    existsSync(path) ||
    !canPrompt() ||
    !(await confirm('There is no attestation of your plan yet. Write one now?'))
  )
    return;
  const { askForAttestation, saveAttestation } = await import('../attestation-prompts.ts');
  saveAttestation(path, await askForAttestation({}));
}

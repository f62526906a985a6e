import { Option, type Command } from 'commander';
import * as z from 'zod';
import type { Agents } from '../../../agents/agent.ts';
import { loadAgents, offerAttestation } from '../../../agents/index.ts';
import { EXIT, explain, InputError } from '../../../core/errors.ts';
import type { Plan } from '../../../core/experiment/plan.ts';
import { forecastLines, mostTrials } from '../../../core/forecast/forecast.ts';
import { METERED_NOTICE } from '../../../core/report/money.ts';
import { REHEARSAL_NOTICE } from '../../../core/report/run-report.ts';
import { SPARE_NOTICE } from '../../../core/run/allowance.ts';
import { MAX_JOBS } from '../../../core/run/run.ts';
import { dollars } from '../../../core/text.ts';
import { approvingStudy } from '../../../host/machine/standing.ts';
import { machineName } from '../../../host/machine/worker.ts';
import { clientOf } from '../../../host/run/context.ts';
import { DEFAULT_EXPERIMENT, loadExperiment } from '../../../host/run/experiments.ts';
import { requireShareable } from '../../../host/run/membership.ts';
import { resumableRun, type RunOptions } from '../../../host/run/open.ts';
import type { Run } from '../../../host/run/run.ts';
import { unlockApiKey } from '../../../host/system/api-key.ts';
import { openSandbox } from '../../../host/system/sandbox/folders.ts';
import { action, type Invocation } from '../../action.ts';
import {
  amountInDollars,
  EXPERIMENT,
  JSON_FLAG,
  machineList,
  milliseconds,
  percent,
  wholeNumberUpTo,
} from '../../flags.ts';
import { following } from '../../terminal/follow.ts';
import { showOutcome } from '../../terminal/outcome.ts';
import { note, print, printJson } from '../../terminal/output.ts';
import { confirm, interruption } from '../../terminal/prompts.ts';
import { draftHere, forecastDraft, isStillWanted } from './drafts.ts';
import { withFollowUp, withFollowUpFlags } from './follow-up.ts';
import { askFor, detach, memberServer, requireWorker, runHere } from './here.ts';
import { requireCostCap } from './metered.ts';
import { onModel, rungStudy, upgradeLadder } from './rung.ts';

export function declare(command: Command): void {
  withFollowUpFlags(command)
    .argument(...EXPERIMENT)
    .option('--rehearse', 'use a scripted model: free, and needs no account')
    .option('-y, --yes', 'agree to spend more than one pair')
    .addOption(
      new Option('--on <machines>', 'ask these machines, such as imac,macbook')
        .argParser(machineList)
        .conflicts([
          'extend',
          'canary',
          'reserve',
          'maxCost',
          'moved',
          'jobs',
          'fresh',
          'client',
          'creditsEnabled',
          'creditsOff',
        ]),
    )
    .addOption(
      new Option('--wait <time>', 'with --on or --shared: how long a machine may stay silent')
        .argParser(milliseconds)
        .default(120_000, '2m'),
    )
    .option('--study <setting>', "study one of a ladder's settings against its baseline")
    .addOption(
      new Option(
        '--compare-clients <setting>',
        'have one setting work on the client before the last upgrade and after',
      ).conflicts(['study', 'extend', 'canary', 'on']),
    )
    .addOption(
      new Option(
        '--model <name>',
        'run a built-in experiment on this model, from a copy in experiments/',
      ).conflicts(['study', 'compareClients']),
    )
    .addOption(
      new Option(
        '--metered',
        'pay with the stored API key, in real money; needed on each resume too',
      ).conflicts(['rehearse', 'on', 'detach', 'reserve', 'creditsEnabled', 'creditsOff']),
    )
    .addOption(
      new Option(
        '--spare',
        'spend only allowance that would expire at the weekly reset; a resumed run keeps this',
      ).conflicts(['metered', 'reserve']),
    )
    .option('--no-spare', 'have a run that was started with --spare spend up to the reserve')
    .addOption(
      new Option(
        '--shared',
        'join the one study of that name on the server, and pay for a part of it',
      ).conflicts(['metered', 'extend', 'canary', 'compareClients']),
    )
    .option(
      '--max-cost <dollars>',
      'the most that this machine pays of a shared study; a resumed run keeps this',
      amountInDollars,
    )
    .option('--moved', "say that a shared study's server is now the one that this command reaches")
    .option('--detach', "leave the run to this machine's worker")
    .option(
      '--jobs <n>',
      'paid trials at a time, over all your runs (default: `jobs` in your settings, else 1)',
      wholeNumberUpTo(MAX_JOBS),
    )
    .option('--fresh', 'pay for every baseline trial, and use none that was kept from an earlier run')
    .option('--client <version>', 'run on a kept copy of that client version')
    .option('--reserve <percent>', 'start no trial while a plan window is fuller than this', percent)
    .addOption(
      new Option('--credits-enabled', 'go on though usage credits are on; this is recorded').conflicts(
        'creditsOff',
      ),
    )
    .option('--credits-off', 'say that you have turned usage credits off since they were seen on')
    .option(...JSON_FLAG)
    .action(action(run));
}

const Options = z.object({
  rehearse: z.boolean().default(false),
  yes: z.boolean().default(false),
  json: z.boolean().default(false),
  creditsEnabled: z.boolean().default(false),
  creditsOff: z.boolean().default(false),
  reserve: z.number().optional(),
  jobs: z.number().optional(),
  fresh: z.boolean().optional(),
  client: z.string().optional(),
  on: z.array(z.string()).optional(),
  wait: z.number(),
  study: z.string().optional(),
  compareClients: z.string().optional(),
  model: z.string().optional(),
  metered: z.literal(true).optional(),
  detach: z.boolean().default(false),
  spare: z.boolean().optional(),
  shared: z.boolean().default(false),
  maxCost: z.number().optional(),
  moved: z.boolean().default(false),
});
type Options = z.infer<typeof Options>;

async function run({ projectDir, args, options: typed }: Invocation): Promise<number> {
  const options = Options.parse(typed);
  const { metered } = options;
  const loaded = await loadExperiment(
    projectDir,
    await chooseExperiment(projectDir, args[0] ?? DEFAULT_EXPERIMENT, options),
  );
  if (metered) requireCostCap(projectDir, loaded);
  if (options.shared) requireShareable(loaded);
  const agents = await loadAgents();
  const arms = [loaded.experiment.baseline, ...loaded.experiment.candidates];
  const { executables } = agents.of(loaded.experiment.baseline);
  const asked: RunOptions = {
    agents,
    projectDir,
    loaded,
    machine: machineName(),
    rehearsal: options.rehearse,
    origin: 'command',
    // The trials that raised an alarm, or won an approval, were picked by their luck.
    ...((options.fresh ?? options.compareClients) && { fresh: true }),
    ...(metered && { metered }),
    ...(options.spare && { spare: true }),
    ...(options.shared && { shared: { wait_ms: options.wait } }),
    ...(options.client && { client: (await executables.kept(options.client)).version }),
  };
  const runOptions = withFollowUp(asked, typed);

  if (options.detach) requireWorker();
  const resumed = options.on ? undefined : resumableRun(runOptions);
  const isMember = options.shared || resumed?.record().shared !== undefined;
  if (!isMember && (options.maxCost || options.moved)) {
    throw new InputError({
      problem: '--max-cost and --moved are for a member of a shared study.',
      remedy: 'Add --shared. The cap of any other run is limits.max_cost_usd in its experiment.',
    });
  }
  const server = isMember && !options.on ? memberServer(resumed, options) : undefined;
  if (!options.on && !options.rehearse && !metered && !resumed?.plan())
    await offerAttestation(projectDir, arms);
  const plan = resumed?.plan() ?? (await draftHere(runOptions, Boolean(options.on)));
  if (!(await (resumed ? isStillWanted(agents, resumed, options) : isAgreed(plan, runOptions, options)))) {
    note('Nothing was started.');
    if (options.json)
      printJson({ run_id: null, decision: null, valid: false, reasons: ['Declined.'], pairs: 0 });
    return EXIT.failed;
  }
  if (options.rehearse) (options.json ? note : print)(REHEARSAL_NOTICE);
  if (options.on) {
    const { runOn } = await import('./on-machines.ts');
    return runOn(runOptions, plan, { ...options, machines: options.on, waitMs: options.wait });
  }
  if (metered) {
    if (resumed) note(`${METERED_NOTICE} The run's cap is ${dollars(plan.limits.max_cost_usd)}.`);
    unlockApiKey();
  }
  if (options.creditsOff) for (const arm of arms) agents.of(arm).forgetCredits();

  const signal = interruption();
  const opened = await askFor(resumed ?? plan, runOptions, { ...options, server });
  if (options.detach) return detach(opened, Boolean(resumed), options.json);
  await following(opened, options.json, () => runHere(opened, signal, Boolean(resumed)));
  if (options.rehearse) await noteUpgrade(agents, opened, signal);
  const code = showOutcome(opened, options.json);
  if (!options.rehearse && approvingStudy(projectDir, loaded.name)?.id === opened.id)
    note(`\`calibrate apply ${loaded.name}\` makes the switch.`);
  return code;
}

async function chooseExperiment(projectDir: string, named: string, options: Options): Promise<string> {
  const { study, compareClients, model } = options;
  if (model !== undefined) return onModel(projectDir, named, model);
  if (compareClients !== undefined) return upgradeLadder(projectDir, named, compareClients);
  return study === undefined ? named : rungStudy(projectDir, named, study);
}

/** One pair from the allowance, on each machine named, is what the command itself asks for. Anything more is asked about. */
async function isAgreed(
  plan: Plan,
  runOptions: RunOptions,
  { yes, on, jobs, maxCost }: Options,
): Promise<boolean> {
  if (plan.rehearsal || !(plan.metered ?? mostTrials(plan) > 2)) return true;
  const { fresh, spare, shared } = runOptions;
  const forecast = await forecastDraft(plan, { ...runOptions, fresh: fresh ?? Boolean(on) }, jobs);
  for (const line of forecastLines(plan, forecast)) note(line);
  if (shared)
    note(
      `That is the whole study, which its members share. Yours is the part that this machine runs, ${maxCost ? `up to ${dollars(maxCost)}` : 'and all of it if nobody else joins, unless you set --max-cost'}.`,
    );
  if (spare) note(SPARE_NOTICE);
  for (const warning of forecast.warnings) note(`Warning: ${warning}`);
  if (plan.metered)
    return yes || confirm(`Spend up to ${dollars(plan.limits.max_cost_usd)} in real money, on your API key?`);
  return (
    yes ||
    confirm(
      `Spend this from your allowance${on ? `, ${shared ? 'shared among' : 'on each of'} ${on.join(', ')}` : ''}?`,
    )
  );
}

/** Records the client of a rehearsal that finished, and says how it differs from the version before. */
async function noteUpgrade(agents: Agents, run: Run, signal: AbortSignal): Promise<void> {
  const [client, plan] = [clientOf(run), run.plan()];
  if (!client || !plan || run.isUnfinished()) return;
  try {
    const changes = await agents
      .of(plan.baseline)
      .describeUpgrade?.(client, plan.baseline.model, await openSandbox(run.projectDir), signal);
    if (changes) note(`${changes} \`calibrate changes\` shows the details.`);
  } catch (error) {
    if (!signal.aborted)
      note(`This client could not be compared with the last one. ${explain(error).message}`);
  }
}

// Strings the other commands together. It stores nothing: the project's tasks and runs say where it had got to.
import { basename, join } from 'node:path';
import type { Command } from 'commander';
import * as z from 'zod';
import type { Agents } from '../../agents/agent.ts';
import { AGENT_COMMANDS, loadAgents } from '../../agents/index.ts';
import { EXIT, InputError } from '../../core/errors.ts';
import { AGENT_NAMES, type NamesAgent } from '../../core/experiment/agents.ts';
import { parseExperiment } from '../../core/experiment/experiment.ts';
import { studyOfRung } from '../../core/experiment/ladder.ts';
import type { Plan } from '../../core/experiment/plan.ts';
import { forecastLines, wholePriceLines } from '../../core/forecast/forecast.ts';
import { oneLine } from '../../core/printable.ts';
import { REHEARSAL_NOTICE } from '../../core/report/run-report.ts';
import { TASKS_FOR_A_STUDY } from '../../core/rules/suite.ts';
import { SPARE_NOTICE } from '../../core/run/allowance.ts';
import { MAX_JOBS, type RunRecord } from '../../core/run/run.ts';
import { plural } from '../../core/text.ts';
import { approvingStudy, standingRun, standingVerdict } from '../../host/machine/standing.ts';
import { whyStale } from '../../host/machine/survey.ts';
import { machineName } from '../../host/machine/worker.ts';
import { isUnedited, listExperiments, loadExperiment } from '../../host/run/experiments.ts';
import { listRuns } from '../../host/run/list.ts';
import { resumableRun, type RunOptions } from '../../host/run/open.ts';
import type { Run } from '../../host/run/run.ts';
import { readUserText } from '../../host/system/files.ts';
import { taskFoldersIn } from '../../host/tasks/definition.ts';
import { action, runStep, type Invocation } from '../action.ts';
import { wholeNumberUpTo } from '../flags.ts';
import { baselineWarning } from '../terminal/baseline-warning.ts';
import { following } from '../terminal/follow.ts';
import { noteFindings, showOutcome } from '../terminal/outcome.ts';
import { note, print } from '../terminal/output.ts';
import { canPrompt, confirm, interruption } from '../terminal/prompts.ts';
import { declare as apply } from './apply.ts';
import { declare as doctor } from './doctor.ts';
import { agentOption, declare as init, experimentName } from './init.ts';
import { draftHere, forecastDraft, isStillWanted } from './run/drafts.ts';
import { askFor, runHere } from './run/here.ts';
import { declare as run } from './run/run.ts';
import { rungStudy } from './run/rung.ts';
import { declare as tasks } from './tasks/tasks.ts';

export function declare(command: Command): void {
  command
    .addOption(agentOption())
    .option('--rehearse', 'use a scripted model: free, and needs no account')
    .option('-y, --yes', 'agree to the price; this never applies a verdict')
    .option('--spare', 'spend only allowance that would expire at the weekly reset')
    .option('--jobs <n>', 'trials at a time', wholeNumberUpTo(MAX_JOBS))
    .action(action(start));
}

const Options = z.object({
  agent: z.enum(AGENT_NAMES).optional(),
  rehearse: z.boolean().default(false),
  yes: z.boolean().default(false),
  spare: z.literal(true).optional(),
  jobs: z.number().optional(),
});

interface Request extends z.infer<typeof Options> {
  projectDir: string;
  agents: Agents;
  ladder: string;
  signal: AbortSignal;
}

async function start({ projectDir, options }: Invocation): Promise<number> {
  const typed = Options.parse(options);
  const ladder = experimentName(projectDir, 'ladder', typed.agent);
  const runs = runsSoFar(projectDir, ladder, typed);
  const last = runs.at(-1);
  const spare = typed.spare ?? (last?.record().spare ? true : undefined);
  const request = { ...typed, spare, projectDir, ladder, agents: await loadAgents(), signal: interruption() };
  if (typed.rehearse) print(REHEARSAL_NOTICE);

  const lastLadder = runs.findLast((each) => each.record().rule !== 'study');
  const lastStudy = last === lastLadder ? undefined : last;
  if (lastStudy?.isUnfinished()) {
    const study = await optionsFor(request, lastStudy.record().experiment);
    await attest(request, study.loaded.experiment.baseline);
    if (resumableRun(study)) {
      if (!(await isStillWanted(request.agents, lastStudy, request))) return declined(request);
      return finish(request, await carryOut(request, study, lastStudy), { isNew: true });
    }
  } else if (lastStudy && (await isAsItRan(lastStudy)) && (!lastLadder || (await isAsItRan(lastLadder))))
    return showAgain(request, lastStudy);
  const code = await getReady(request, lastLadder?.isUnfinished() === true);
  return code === EXIT.ok ? ladderThenStudy(request, lastLadder) : code;
}

/** The ladders and studies of the kind that this command runs, but for those that were cancelled. */
function runsSoFar(projectDir: string, ladder: string, { agent, rehearse }: z.infer<typeof Options>): Run[] {
  const mine = experimentName(projectDir, 'mine', agent);
  const isOurs = ({ experiment, rule }: RunRecord) =>
    rule === 'study' ? experiment === mine || experiment.startsWith(`${ladder}-`) : experiment === ladder;
  return listRuns(projectDir)
    .filter(({ record }) => isOurs(record) && record.rehearsal === rehearse)
    .flatMap((listed) =>
      listed.run.isUnfinished() || listed.run.status().state === 'finished' ? listed.run : [],
    );
}

const hasVerdict = (each: Run) => each.status().state === 'finished' && each.status().summary?.valid === true;

async function isAsItRan(each: Run): Promise<boolean> {
  const { experiment } = each.record();
  if (!listExperiments(each.projectDir).has(experiment)) return false;
  return isUnedited(await loadExperiment(each.projectDir, experiment), each);
}

/** A study that has ended is not paid for again, whether it approved, ran out or has been overturned since. */
async function showAgain(request: Request, study: Run): Promise<number> {
  const { experiment } = study.record();
  const standing = request.rehearse ? undefined : standingRun(request.projectDir, experiment);
  const verdict = standing && standingVerdict(standing);
  if (standing && verdict && study.status().summary?.approved && !verdict.approved) {
    note(oneLine(verdict.summary));
    print(`DECISION: ${verdict.decision}\nReport: ${standing.path('report.md')}`);
    return EXIT.ok;
  }
  const code = await finish(request, study);
  if (!hasVerdict(study)) note(`\`calibrate run ${experiment}\` starts another study.`);
  return code;
}

/** All that is free. A ladder that has begun keeps the tasks that it has. */
async function getReady(request: Request, hasBegun: boolean): Promise<number> {
  const { projectDir, ladder, signal } = request;
  if (!listExperiments(projectDir).has(ladder)) await runStep(init, projectDir, ...agentFlag(request));
  if (!request.rehearse) {
    note('Checking this machine, with no model call.');
    const { baseline } = (await loadExperiment(projectDir, ladder, { mayLackTasks: true })).experiment;
    await attest(request, baseline);
    if ((await runStep(doctor, projectDir, ladder)) !== EXIT.ok) return EXIT.failed;
    // `apply` would refuse the verdict.
    const [problem] = await baselineWarning(request.agents.of(baseline), projectDir, baseline);
    const again = ['calibrate init --force', ...agentFlag(request)].join(' ');
    if (problem)
      throw new InputError({
        problem,
        remedy: `\`${again}\` writes the experiments again for what you use, and \`calibrate run ${ladder}\` runs this one as it is.`,
      });
  }

  const count = (kind = '') =>
    taskFoldersIn(join(projectDir, 'tasks')).filter((dir) => basename(dir).startsWith(kind)).length;
  const needsMore = () => !hasBegun && !signal.aborted && count() < TASKS_FOR_A_STUDY;
  if (needsMore()) {
    note('Making tasks from the history, with no model call.');
    await runStep(tasks, projectDir, 'mine');
  }
  if (needsMore()) {
    note(
      `That makes ${plural(count(), 'task')}, and a study needs ${TASKS_FOR_A_STUDY}. \`tasks mutate\` makes up the rest, by putting small faults in your source.`,
    );
    await runStep(
      tasks,
      projectDir,
      'mutate',
      '--count',
      String(TASKS_FOR_A_STUDY - count() + count('mutant-')),
    );
  }
  return signal.aborted ? EXIT.interrupted : EXIT.ok;
}

async function attest({ agents, projectDir, rehearse }: Request, arm: NamesAgent): Promise<void> {
  const { attestation } = agents.of(arm);
  try {
    if (!rehearse) attestation?.read(attestation.locate(projectDir));
  } catch {
    await runStep((await AGENT_COMMANDS.attest()).declare, projectDir);
  }
}

async function ladderThenStudy(request: Request, last: Run | undefined): Promise<number> {
  const { projectDir, ladder, rehearse, yes, jobs } = request;
  const asked = await optionsFor(request, ladder);
  const done = last && hasVerdict(last) && isUnedited(asked.loaded, last) ? last : undefined;
  if (done && !bestOf(done)) return nothingToStudy(done);
  const resumed = resumableRun(asked);
  const ladderPlan = done ? undefined : (resumed?.plan() ?? (await draftHere(asked)));
  const quoted = await draftStudy(asked, done && bestOf(done));
  request.signal.throwIfAborted();
  if (!rehearse && !(await isAgreed(request, asked, ladderPlan, quoted))) return declined(request);

  const compared = done ?? (await carryOut(request, asked, resumed ?? ladderPlan ?? quoted));
  if (!hasVerdict(compared)) return showOutcome(compared, false);
  const best = bestOf(compared);
  if (!best) return nothingToStudy(compared);
  if (!done) noteFindings(compared);

  const study = await optionsFor(request, await rungStudy(projectDir, ladder, best));
  const plan = await draftHere(study, false, () => {});
  request.signal.throwIfAborted();
  // The project may have had that study already, with higher caps.
  const isDearer = (['max_cost_usd', 'max_pairs'] as const).some(
    (cap) => plan.limits[cap] > quoted.limits[cap],
  );
  if (!rehearse && (!done || isDearer))
    for (const line of forecastLines(plan, await forecastDraft(plan, study, jobs))) note(line);
  if (!rehearse && isDearer && !yes && !(await confirm('Those caps are higher than you agreed to. Go on?')))
    return declined(request);
  return finish(request, await carryOut(request, study, resumableRun(study) ?? plan), { isNew: true });
}

const bestOf = (ladder: Run) => z.string().safeParse(ladder.status().summary?.details['best']).data;

async function optionsFor(
  { agents, projectDir, rehearse, spare }: Request,
  name: string,
): Promise<RunOptions> {
  const loaded = await loadExperiment(projectDir, name);
  const machine = machineName();
  return {
    agents,
    projectDir,
    loaded,
    machine,
    rehearsal: rehearse,
    origin: 'command',
    ...(spare && { spare }),
  };
}

/** Until the ladder has chosen a setting, its first stands in. */
function draftStudy(ladder: RunOptions, best: string | undefined): Promise<Plan> {
  const { projectDir, loaded } = ladder;
  const file = listExperiments(projectDir).get(loaded.name) ?? '';
  const text = studyOfRung(readUserText(file), file, best ?? loaded.experiment.candidates[0].name);
  const study = {
    ...ladder,
    loaded: { ...loaded, name: 'the study', experiment: parseExperiment(text, file) },
  };
  return draftHere(study, false, best ? note : () => {});
}

async function isAgreed(
  request: Request,
  asked: RunOptions,
  ladder: Plan | undefined,
  study: Plan,
): Promise<boolean> {
  const { baseline, candidates, limits } = study;
  const runs = [];
  for (const plan of ladder ? [ladder, study] : [study])
    runs.push({ plan, forecast: await forecastDraft(plan, asked, request.jobs) });
  const lines = [
    ladder
      ? `A ladder compares ${ladder.candidates.map(({ name }) => name).join(', ')} with ${baseline.name}, on ${plural(study.tasks.length, 'task')}. Then a study tests the best of them, if any is worth it.`
      : `The ladder is done. A study tests whether ${candidates[0].name} can replace ${baseline.name}.`,
    ...wholePriceLines(runs),
    request.spare
      ? SPARE_NOTICE
      : `It waits while any limit of your plan is over ${limits.reserve_percent}% used. With --spare it spends only what would expire.`,
  ];
  for (const line of lines) note(line);
  return request.yes || confirm('Spend this from your allowance?');
}

/** Takes up an unfinished run, or starts one on the plan that was shown. */
async function carryOut({ signal, jobs, spare }: Request, asked: RunOptions, what: Run | Plan): Promise<Run> {
  const opened = await askFor(what, asked, { jobs, spare });
  await following(opened, false, () => runHere(opened, signal, opened === what));
  return opened;
}

const agentFlag = ({ agent }: Request) => (agent ? ['--agent', agent] : []);
const commandOf = (request: Request) => ['calibrate start', ...agentFlag(request)].join(' ');

function declined(request: Request): number {
  note(`Nothing was started. \`${commandOf(request)}\` goes on from here.`);
  return EXIT.failed;
}

function nothingToStudy(ladder: Run): number {
  const code = showOutcome(ladder, false);
  note('No setting is worth a study, so keep the one that you have.');
  return code;
}

/** Each offer asks its own question, so none is made to a user who wants no questions. */
async function finish(request: Request, study: Run, { isNew = false } = {}): Promise<number> {
  const { projectDir, agents, rehearse, yes } = request;
  const code = showOutcome(study, false);
  const { experiment } = study.record();
  if (rehearse && hasVerdict(study))
    note(`\`${commandOf(request)}\` does the same with the real model, and asks first.`);
  if (rehearse || approvingStudy(projectDir, experiment)?.id !== study.id) return code;
  if (yes || !canPrompt()) {
    note(`\`calibrate apply ${experiment}\` makes the switch.`);
    return code;
  }
  // A study of weeks ends on the client and the set-up that it began with.
  const { executables } = agents.of(study.plan()?.baseline ?? {});
  const stale = isNew ? await whyStale(agents, study, await executables.locate()) : [];
  if (stale.length > 0) {
    note(
      `Since the study began, ${stale.join(', and ')}. A canary of a few trials checks that its verdict holds.`,
    );
    if (
      (await runStep(run, projectDir, experiment, '--canary', ...(request.spare ? ['--spare'] : []))) !==
      EXIT.ok
    )
      return code;
  }
  await runStep(apply, projectDir, experiment);
  return code;
}

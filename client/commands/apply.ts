import { Option, type Command } from 'commander';
import * as z from 'zod';
import type { Agent, Agents, Scope } from '../../agents/agent.ts';
import { loadAgents } from '../../agents/index.ts';
import { EXIT, ExplainedError } from '../../core/errors.ts';
import { warningsAbout } from '../../core/evidence/judge.ts';
import { agentTitle } from '../../core/experiment/agents.ts';
import { sameModel } from '../../core/experiment/model-names.ts';
import { hookCommands } from '../../core/experiment/parts/settings.ts';
import { runsHooks } from '../../core/experiment/parts/setup.ts';
import { DAY_MS } from '../../core/input/date.ts';
import { untestedParts } from '../../core/report/setup.ts';
import { uncovered } from '../../core/rules/study/describe.ts';
import { StudyTerms } from '../../core/rules/study/terms.ts';
import { nameParts, type SetupPart } from '../../core/setup/parts.ts';
import { plural } from '../../core/text.ts';
import * as applications from '../../features/apply/applications.ts';
import { changesFor, leftInPlace } from '../../features/apply/proposal.ts';
import { describeChange } from '../../features/apply/settings-file.ts';
import { findSupport, untestedInPlugins, type Support } from '../../features/apply/support.ts';
import { foldName } from '../../host/run/experiments.ts';
import { maskKeys } from '../../host/system/keys.ts';
import { isWithin } from '../../host/system/paths.ts';
import { describeEdit, diffOf, type TextEdit } from '../../host/system/text-edit.ts';
import { action, type Invocation } from '../action.ts';
import { JSON_FLAG } from '../flags.ts';
import { note, print, printJson } from '../terminal/output.ts';
import { confirm } from '../terminal/prompts.ts';

export function declare(command: Command): void {
  command
    .argument('[experiment]', 'default: the one whose study has approved a candidate')
    .option('--user', 'change your settings for all projects instead')
    .addOption(
      new Option(
        '--project',
        "change the project's shared settings instead, for your team to commit",
      ).conflicts('user'),
    )
    .option('--undo', 'reverse the last change that this command made there')
    .option('--include-untested', 'turn a plugin off though the study could not test all that it does')
    .option('-y, --yes', 'write without asking')
    .option(...JSON_FLAG)
    .action(action(apply));
}

const Options = z.object({
  user: z.boolean().default(false),
  project: z.boolean().default(false),
  undo: z.boolean().default(false),
  includeUntested: z.boolean().default(false),
  yes: z.boolean().default(false),
  json: z.boolean().default(false),
});

interface Request extends z.infer<typeof Options> {
  projectDir: string;
  experiment: string | undefined;
  scope: Scope;
  agents: Agents;
  show: (...lines: string[]) => void;
}

async function apply({ projectDir, args, options: typed }: Invocation): Promise<number> {
  const options = Options.parse(typed);
  const scope = options.user ? 'user' : options.project ? 'team' : 'project';
  return (options.undo ? undoLast : applyVerdict)({
    ...options,
    projectDir,
    experiment: args[0] && foldName(args[0]),
    scope,
    agents: await loadAgents(),
    show: (...lines) => lines.forEach((line) => (options.json ? note : print)(line)),
  });
}

async function applyVerdict({
  projectDir,
  experiment,
  scope: wanted,
  agents,
  show,
  includeUntested,
  yes,
  json,
}: Request): Promise<number> {
  const support = await findSupport(agents, projectDir, experiment, wanted);
  const { agent, scope } = support;
  const file = agent.settingsFile(scope, projectDir);
  const title = agentTitle(support.baseline);
  const { plan, verdict } = support.study;
  const changes = changesFor(agent, support, applications.readSettings(file), scope);
  const { edits = [], byHand = [] } = agent.instructionEdits?.(support, projectDir, scope) ?? {};
  const files = [...(changes.length > 0 ? [file] : []), ...edits.map((edit) => edit.file)];
  const notCovered = uncovered({ ...plan, baseline: support.baseline, terms: StudyTerms.parse(plan.terms) });
  const before = support.candidate.setup?.left_out.length
    ? await presentSetup(support, projectDir)
    : undefined;
  const untested = untestedInPlugins(support, before?.parts ?? []);
  if (untested.length > 0 && !includeUntested) {
    throw new ExplainedError({
      problem: `${untested.join(' ')} Nothing was changed.`,
      remedy:
        'If you can do without that too, add --include-untested. Otherwise run a study that keeps the plugin.',
    });
  }
  const shown = await maskKeys({ changes, diffs: edits.map(editAsJson) });
  show(
    `${verdict.summary} (${plan.run_id})`,
    ...section(`Change to ${file}:`, shown.changes.map(describeChange)),
    ...edits.flatMap((edit, index) =>
      section(`${describeEdit(edit)}:`, shown.diffs[index]?.diff.split('\n') ?? []),
    ),
    ...section('For you to do, since no edit here is sure to give just what was tested:', byHand),
    ...section('The verdict does not cover:', notCovered),
    '',
  );
  const warnings = [
    ...warningsAbout(support.study),
    ...untestedParts(support.study, [support.candidate]),
    ...untested,
    ...warningsOf(support, scope),
    ...edits
      .filter((edit) => scope !== 'user' && !isWithin(projectDir, edit.file))
      .map((edit) => `${edit.file} lies outside this project, so the edit holds wherever that file is used.`),
    ...leftInPlace(support, changes).map(
      (what) =>
        `${support.candidate.name} does without ${what}, which this does not remove. Take it out wherever you have set it.`,
    ),
  ];
  for (const warning of warnings) note(`Warning: ${warning}`);

  const agreed = files.length > 0 && (yes || (await confirm(`Write this to ${files.join(' and ')}?`)));
  const intent = {
    study_run_id: plan.run_id,
    experiment: plan.experiment,
    project_dir: projectDir,
    scope,
    file,
    changes,
  };
  const { backup = null, documents = [] } = agreed
    ? await applications.applyChanges({ ...intent, before: await costSoFar(agent, intent) }, edits)
    : {};
  if (agreed) {
    if (scope === 'project' && changes.length > 0) await applications.keepOutOfGit(file);
    const kept = [{ file, backup }, ...documents].flatMap((old) =>
      old.backup ? [`The old ${old.file} is kept as ${old.backup}.`] : [],
    );
    show(['Applied.', ...kept, `\`${applications.undoCommand(intent)}\` reverses it.`].join(' '));
    const overridden = await overrides(support, projectDir);
    if (before) {
      const { tokens, parts } = await presentSetup(support, projectDir);
      const isOn = ({ hash }: SetupPart) => parts.some((part) => part.hash === hash);
      const stillOn = support.candidate.setup?.left_out.filter(isOn) ?? [];
      show(
        `${title}'s first request here has gone from ${plural(before.tokens, 'token')} to ${tokens.toLocaleString('en-US')}.`,
      );
      if (stillOn.length > 0)
        overridden.push(
          `${title} still loads ${nameParts(stillOn)}. Look for another settings file that turns it on.`,
        );
    }
    for (const warning of overridden) note(`Warning: ${warning}`);
    warnings.push(...overridden);
  } else show(files.length > 0 ? 'Nothing was changed.' : `${file} needs no change.`);
  if (json)
    printJson({
      applied: agreed,
      run_id: plan.run_id,
      file,
      changes: shown.changes,
      backup,
      edits: shown.diffs.map((edit, index) => ({ ...edit, backup: documents[index]?.backup ?? null })),
      by_hand: byHand,
      not_covered: notCovered,
      warnings,
    });
  return agreed || files.length === 0 ? EXIT.ok : EXIT.failed;
}

/** Over the last 30 days, which is how long the client keeps transcripts unless told otherwise. */
const costSoFar = (agent: Agent, { scope, project_dir }: applications.Intent) =>
  agent
    .requestCost?.(scope === 'user' ? undefined : project_dir, Date.now() - 30 * DAY_MS, Date.now())
    .catch(() => undefined);

function warningsOf({ baseline, candidate }: Support, scope: Scope): string[] {
  const newHooks = hookCommands(candidate.settings).filter(
    (command) => !hookCommands(baseline.settings).includes(command),
  );
  return [
    ...(scope === 'team' ? ['Once committed, this changes the setting of all who work here.'] : []),
    ...(scope === 'user' ? ['This changes every project on this machine, however unlike the tasks.'] : []),
    ...newHooks.map((command) => `This hook will run unsandboxed in your own sessions: ${command}`),
  ];
}

/** Asks the client afresh, since a variable or another settings file can outrank the one written. */
async function overrides({ agent, candidate }: Support, projectDir: string): Promise<string[]> {
  const { model, effort } = await agent.currentSetting(projectDir);
  if (sameModel(model, candidate.model) && (candidate.effort === null || effort === candidate.effort))
    return [];
  return [
    `Here ${agentTitle(candidate)} still uses ${model} at ${effort ?? 'no'} effort. Look for ${agent.outrankedBy}.`,
  ];
}

/** Asks the client, with no hook or server run. */
const presentSetup = ({ agent, baseline }: Support, projectDir: string) =>
  agent.presentParts({ projectDir, model: baseline.model }, runsHooks(baseline.setup));

async function undoLast({ agents, projectDir, experiment, scope, show, json }: Request): Promise<number> {
  const files = agents.all.map((agent) => agent.settingsFile(scope, projectDir));
  const last = applications.listApplications().findLast(
    (made) =>
      files.includes(made.file) &&
      // An agent's only file may be the user's, which other projects change too.
      (made.scope === scope || made.project_dir === projectDir) &&
      made.experiment === (experiment ?? made.experiment),
  );
  if (!last) {
    throw new ExplainedError({
      problem: `Nothing has been applied to ${files.join(' or ')}${experiment ? ` from ${experiment}` : ''}.`,
      remedy: 'Give --user or --project if you applied it with that flag, and neither if you did not.',
    });
  }
  const { file } = last;
  const made = await applications.undo(last);
  const { changes, edits } = await maskKeys({ changes: made.changes, edits: made.edits.map(editAsJson) });
  const undone = [...(changes.length > 0 ? [file] : []), ...edits.map((edit) => edit.file)];
  show(
    undone.length > 0
      ? `Undone in ${undone.join(' and ')}.`
      : `Nothing was left to undo in ${last.documents[0]?.file ?? file}.`,
    ...changes.map((change) => `  ${describeChange(change)}`),
  );
  if (changes.length < last.changes.length) show('What you have changed there since was left as it is.');
  if (json) printJson({ undone: true, run_id: last.study_run_id, file, changes, edits });
  return EXIT.ok;
}

function editAsJson(edit: TextEdit) {
  return { file: edit.file, diff: diffOf(edit) };
}

function section(title: string, items: string[]): string[] {
  return items.length > 0 ? ['', title, ...items.map((item) => `  ${item}`)] : [];
}

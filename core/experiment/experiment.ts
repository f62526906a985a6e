import * as z from 'zod';
import { InputError, type Cause } from '../errors.ts';
import { hashValue } from '../hash.ts';
import { openYaml, type YamlFile } from '../input/yaml-file.ts';
import { EXPERIMENT_RULES, ruleNamed } from '../rules/index.ts';
import { useDecision } from '../run/verdict.ts';
import { agentOf, AGENTS, agentTitle, DEFAULT_AGENT } from './agents.ts';
import { plainArm, WrittenArm, type ArmSpec } from './arm.ts';
import { defaultLimits, Limits } from './limits.ts';
import { model as modelPart } from './parts/model.ts';
import { SETUP_CHOICES } from './parts/setup.ts';

const Text = z.string().trim().min(1);

const NEWEST_FORMAT = 2;

const Written = z.strictObject({
  format: z.literal([1, NEWEST_FORMAT]).default(NEWEST_FORMAT),
  rule: z.enum(EXPERIMENT_RULES).default('quick'),
  model: modelPart.written.optional(),
  baseline: WrittenArm,
  candidates: z.array(WrittenArm).min(1, 'Name at least one candidate').max(8, 'Name at most 8 candidates'),
  tasks: z.array(Text).default([]),
  limits: Limits.partial().default({}),
  /** Allows identical arms, to see how often chance alone makes a difference. */
  aa_check: z.boolean().default(false),
  /** The fewest tasks that a study may have, for a user whose suite is their whole work. */
  min_tasks: z.number().int().min(1).optional(),
});

export interface Experiment {
  rule: string;
  baseline: ArmSpec;
  candidates: [ArmSpec, ...ArmSpec[]];
  tasks: string[];
  limits: Limits;
  /** Those that the file itself gives. */
  statedLimits: Partial<Limits>;
  aa_check: boolean;
  min_tasks: number | undefined;
  /** The rule's own keys. */
  options: Record<string, unknown>;
}

export function parseExperiment(text: string, file: string): Experiment {
  const yaml = openYaml(text, file, NEWEST_FORMAT);
  const head = yaml.read(z.looseObject({ rule: Written.shape.rule, format: Written.shape.format }));
  const ruleKeys = ruleNamed(head.rule).options.shape;

  refuseOtherRulesKeys(head, yaml);
  const all = yaml.read(z.strictObject({ ...ruleKeys, ...Written.shape }));
  const { rule, model, tasks, limits, aa_check, min_tasks, ...written } = all as z.infer<typeof Written>;
  refuseRepeatedNames([written.baseline, ...written.candidates], yaml);
  if (rule !== 'compare') refuseClients([written.baseline, ...written.candidates], rule, yaml);

  requireFittingAgents(written.baseline, written.candidates, rule, yaml);
  const { agent } = written.baseline;
  const baseline = inherit(written.baseline, {
    name: '',
    agent,
    ...plainArm(model ?? AGENTS[agentOf({ agent })].defaultModel),
  });
  const candidates = written.candidates.map((candidate) =>
    inherit(candidate, baseline),
  ) as Experiment['candidates'];
  requireSetup(written.baseline, baseline, (key) => yaml.locate(['baseline', key]));
  for (const [index, candidate] of written.candidates.entries()) {
    const [arm, locate] = [
      inherit(candidate, baseline),
      (key: string) => yaml.locate(['candidates', index, key]),
    ];
    requireSetup(candidate, arm, locate);
    if (
      'claude_md' in candidate &&
      arm.setup === 'mine' &&
      baseline.setup === 'mine' &&
      !baseline.claude_md
    ) {
      throw new InputError({
        problem: `${locate('claude_md')}: ${arm.name} would still have every CLAUDE.md of your set-up, since the baseline names none to replace.`,
        remedy: 'Name that file in the baseline, as in `claude_md: { source: CLAUDE.md }`.',
      });
    }
  }
  const options = Object.fromEntries(Object.entries(all).filter(([key]) => key in ruleKeys));
  return {
    rule,
    baseline,
    candidates,
    tasks,
    limits: { ...defaultLimits(rule), ...(limits as Partial<Limits>) },
    statedLimits: limits as Partial<Limits>,
    aa_check,
    min_tasks,
    options,
  };
}

/** The same on every machine that has the same experiment, tasks and built-in files. */
export function hashExperiment(
  { statedLimits: _, min_tasks: __, ...experiment }: Experiment,
  tasks: { name: string; hash: string }[],
  files: Record<string, string>,
): string {
  return hashValue({ ...experiment, tasks: tasks.map(({ name, hash }) => [name, hash]), files });
}

/** The keys that all rules share, with nothing inherited yet: for writing one experiment's file from another's. */
export function readWritten(text: string, file: string): z.infer<typeof Written> {
  return openYaml(text, file, NEWEST_FORMAT).read(z.object(Written.shape));
}

/** An arm on another agent inherits only what means the same there. */
function inherit(written: WrittenArm, parent: ArmSpec): ArmSpec {
  const isSameAgent = agentOf({ agent: written.agent ?? parent.agent }) === agentOf(parent);
  const inherited = isSameAgent
    ? parent
    : { ...plainArm(parent.model), effort: parent.effort, ...(parent.setup && { setup: parent.setup }) };
  const { agent, ...arm } = { ...inherited, ...written } as ArmSpec;
  return agent === undefined || agent === DEFAULT_AGENT ? arm : { agent, ...arm };
}

function requireFittingAgents(
  baseline: WrittenArm,
  candidates: WrittenArm[],
  rule: string,
  yaml: YamlFile,
): void {
  const faults = [baseline, ...candidates].flatMap((arm, index): Cause[] => {
    const locate = (key: string) =>
      yaml.locate(index === 0 ? ['baseline', key] : ['candidates', index - 1, key]);
    const agent = arm.agent ?? agentOf(baseline);
    const { title, lacks, defaultModel } = AGENTS[agent];
    const foreign = lacks
      .filter((key) => key in arm)
      .map((key) => ({
        problem: `${locate(key)}: "${key}" means nothing to ${title}, on which ${arm.name} runs.`,
        remedy: 'Remove the key.',
      }));
    if (agent === agentOf(baseline)) return foreign;
    const mixed = `${locate('agent')}: ${arm.name} runs on ${title}, and the baseline on ${agentTitle(baseline)}.`;
    if (rule !== 'compare')
      return [
        {
          problem: `${mixed} Only a ladder may mix agents, since two allowances have no common price.`,
          remedy: 'Write "rule: compare", or give all arms one agent.',
        },
      ];
    return arm.model
      ? foreign
      : [
          ...foreign,
          {
            problem: `${mixed} So it cannot inherit the model.`,
            remedy: `Give it one, such as "model: ${defaultModel}".`,
          },
        ];
  });
  if (faults.length > 0) throw new InputError(...faults);
}

/** An arm inherits these keys too, and need not have a use for them. */
function requireSetup(written: WrittenArm, arm: ArmSpec, locate: (key: string) => string): void {
  const key = Object.keys(SETUP_CHOICES).find((each) => each in written);
  if (!key || arm.setup === 'mine') return;
  throw new InputError({
    problem: `${locate(key)}: "${key}" is about your set-up, which ${arm.name} does not have.`,
    remedy: 'Write `setup: mine` in the baseline.',
  });
}

function refuseOtherRulesKeys(written: { rule: string }, yaml: YamlFile): void {
  const takes = (rule: string, key: string) => Object.hasOwn(ruleNamed(rule).options.shape, key);
  for (const key of Object.keys(written).filter((key) => !takes(written.rule, key))) {
    const owner = EXPERIMENT_RULES.find((rule) => takes(rule, key));
    if (!owner) continue;
    throw new InputError({
      problem: `${yaml.locate([key])}: "${key}" is a key of the ${owner} rule, and this experiment's rule is ${written.rule}.`,
      remedy: `Write "rule: ${owner}", or remove the key.`,
    });
  }
}

function refuseClients(arms: WrittenArm[], rule: string, yaml: YamlFile): void {
  const index = arms.findIndex(({ client }) => client);
  if (index < 0) return;
  const path = index === 0 ? ['baseline', 'client'] : ['candidates', index - 1, 'client'];
  throw new InputError({
    problem: `${yaml.locate(path)}: "client" is for a ladder, and this experiment's rule is ${rule}. Versions are never mixed in one verdict.`,
    remedy:
      'Write "rule: compare", or remove the key. `calibrate run --client VERSION` runs every arm on one kept version.',
  });
}

function refuseRepeatedNames(arms: WrittenArm[], yaml: YamlFile): void {
  const decisions = arms.map(({ name }) => useDecision(name));
  const repeat = decisions.findIndex((decision, index) => decisions.indexOf(decision) < index);
  if (repeat < 0) return;
  throw new InputError({
    problem: `${yaml.locate(['candidates', repeat - 1, 'name'])}: the name "${arms[repeat]?.name}" is already another arm's.`,
    remedy: 'Give each arm a name of its own.',
  });
}

/** Whether the verdict rests on which arm costs fewer dollars. */
export const comparesDollars = ({ rule, options }: Pick<Experiment, 'rule' | 'options'>) =>
  rule === 'compare' || (rule === 'study' && options['cost_measure'] === 'dollars');

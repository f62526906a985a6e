import { stringify } from 'yaml';
import { InputError } from '../errors.ts';
import { agentOf, AGENTS, agentTitle } from './agents.ts';
import type { Arm } from './arm.ts';
import { parseExperiment, readWritten } from './experiment.ts';
import { defaultLimits } from './limits.ts';
import { EFFORTS } from './parts/effort.ts';

// A ladder and a study are written from each other, so that a baseline trial of one can be kept for the other.

export const STUDY_CAP_USD = defaultLimits('study').max_cost_usd;
const LADDER_LIMITS = { max_pairs: 20, max_cost_usd: 60 };

/** The efforts below this one, then the next cheaper model if this one's family is known. */
export function rungsBelow({ agent, model, effort }: Pick<Arm, 'agent' | 'model' | 'effort'>) {
  const level = effort ? EFFORTS.indexOf(effort) : 0;
  const efforts = EFFORTS.slice(0, level)
    .map((lower) => ({ name: lower, effort: lower }))
    .toReversed();
  const families = Object.entries(AGENTS[agentOf({ agent })].families);
  const family = families.findIndex(([name]) => model.includes(name));
  const cheaper = family < 0 ? undefined : families[family + 1];
  // Not every model has the levels above high.
  const alike = level > EFFORTS.indexOf('high') ? 'high' : (effort ?? 'none');
  return cheaper ? [...efforts, { name: cheaper[0], model: cheaper[1], effort: alike }] : efforts;
}

/** `effort: none` is read as null, and a null that is written would be read as "inherit". */
const toYaml = (experiment: object) =>
  stringify(experiment, (key, value: unknown) => (key === 'effort' && value === null ? 'none' : value));

/** The file of a ladder over the settings below a study's baseline. */
export function ladderOfStudy(text: string, file: string): string {
  const candidates = rungsBelow(parseExperiment(text, file).baseline);
  if (candidates.length === 0) {
    throw new InputError({
      problem: `No setting is known to be cheaper than the baseline of ${file}.`,
      remedy: 'Write an experiment with `rule: compare` and the candidates that you have in mind.',
    });
  }
  const study = readWritten(text, file);
  const limits = { ...study.limits, ...LADDER_LIMITS };
  return `# How do the cheaper settings compare? Each gets up to max_pairs trials, within max_cost_usd in all.
# While the baseline, the tasks and the limits on a trial are those of ${file}, that study reuses the baseline's trials.
${toYaml({ ...study, format: 2, rule: 'compare', candidates, limits })}`;
}

/** The file of a study of one of a ladder's candidates. */
export function studyOfRung(text: string, file: string, rung: string): string {
  const ladder = readWritten(text, file);
  if (ladder.rule !== 'compare') {
    throw new InputError({
      problem: `--study takes a setting from a ladder, and the rule of ${file} is ${ladder.rule}.`,
      remedy: 'Name an experiment with `rule: compare`, or leave out --study.',
    });
  }
  const candidate = ladder.candidates.find(({ name }) => name === rung);
  if (!candidate) {
    throw new InputError({
      problem: `${file} has no candidate "${rung}".`,
      remedy: `Name one of ${ladder.candidates.map(({ name }) => name).join(', ')}.`,
    });
  }
  if (candidate.agent && candidate.agent !== agentOf(ladder.baseline)) {
    throw new InputError({
      problem: `${rung} runs on another agent than the baseline of ${file}, and a study's arms share one.`,
      remedy: `Study two of its own settings. \`calibrate init --agent ${candidate.agent}\` writes such a study.`,
    });
  }
  if (candidate.client ?? ladder.baseline.client) {
    throw new InputError({
      problem: `${rung} or its baseline names a client in ${file}, and a study runs on one version.`,
      remedy: 'Write a study without "client". `calibrate run --client VERSION` runs it on a kept version.',
    });
  }
  const limits = { ...ladder.limits, max_pairs: undefined, max_cost_usd: STUDY_CAP_USD };
  return `# Can ${rung} replace ${ladder.baseline.name}? Written from a ladder, whose baseline trials this study reuses.
${toYaml({ ...ladder, format: 2, rule: 'study', candidates: [candidate], limits })}`;
}

/** The file of a ladder that has one arm of an experiment work on the present client and on an earlier one. */
export function ladderOfUpgrade(text: string, file: string, armName: string, client = 'previous'): string {
  const source = readWritten(text, file);
  const arms = [source.baseline, ...source.candidates];
  const arm = arms.find(({ name }) => name === armName);
  if (!arm) {
    throw new InputError({
      problem: `${file} has no arm "${armName}".`,
      remedy: `Name one of ${arms.map(({ name }) => name).join(', ')}.`,
    });
  }
  const whole = { ...source.baseline, ...arm };
  const [theirs, own] = [source.baseline.claude_md?.source, whole.claude_md?.source];
  if (whole.setup === 'mine' && theirs !== undefined && theirs !== own) {
    throw new InputError({
      problem: `${armName} has your set-up without ${theirs}, which only its baseline can take out.`,
      remedy: `Write a ladder by hand, with the baseline of ${file} and ${armName} twice, once with "client: previous".`,
    });
  }
  const unused = whole.setup === 'mine' ? {} : { without: undefined, hooks: undefined, live_mcp: undefined };
  const ladder = {
    ...source,
    format: 2,
    rule: 'compare',
    baseline: { ...whole, ...unused, name: 'before', client },
    candidates: [{ name: 'after', client: 'present' }],
    limits: {
      ...source.limits,
      max_pairs: LADDER_LIMITS.max_pairs,
      max_cost_usd: Math.min(source.limits.max_cost_usd ?? Infinity, LADDER_LIMITS.max_cost_usd),
    },
  };
  return `# Did an upgrade of ${agentTitle(whole)} change how ${armName} does this work?
# Run it with --fresh: the trials that are kept of ${armName} may be the lucky ones that got it approved.
${toYaml(ladder)}`;
}

import { stringify } from 'yaml';
import { InputError } from '../../errors.ts';
import { agentOf, AGENTS, DEFAULT_AGENT, type NamesAgent } from '../../experiment/agents.ts';
import { rungsBelow, STUDY_CAP_USD } from '../../experiment/ladder.ts';
import type { Effort } from '../../experiment/parts/effort.ts';

export interface Baseline extends NamesAgent {
  model: string;
  effort: Effort | null;
}

/** The next effort down, or at the lowest the next cheaper model. */
export function firstCandidate(baseline: Baseline): { name: string; effort: string; model?: string } {
  const { model, effort } = baseline;
  const [first] = effort ? rungsBelow(baseline) : [];
  if (first) return first;
  throw new InputError({
    problem: `There is no effort level below ${effort ? `${effort}, which you use` : `that of ${model}, which has none`}.`,
    remedy:
      'Name another baseline with --model and --effort. You can then make the candidate a cheaper model in the file.',
  });
}

/** Set to stop only a trial that has run away. */
export const REAL_WORK_LIMITS = {
  max_turns: 250,
  timeout_seconds: 3600,
  max_trial_cost_usd: 40,
  max_pairs: 200,
  max_cost_usd: STUDY_CAP_USD,
};

/** The study that `init` writes. */
export function renderStudy(baseline: Baseline, name = 'mine'): string {
  const { model, effort } = baseline;
  const agent = agentOf(baseline);
  const isDefault = agent === DEFAULT_AGENT;
  const candidate = firstCandidate(baseline);
  const scalar = (text: string) => stringify(text, { lineWidth: 0 }).trim();
  const limits = REAL_WORK_LIMITS;
  return `# Does ${candidate.model ?? `${candidate.name} effort`} do the work of this repository as well as ${candidate.model ? model : effort}?
# \`calibrate prepare ${name}\` says what finding out is likely to cost; \`calibrate run ${name}\` finds out.
format: 2
rule: study # runs pairs of trials until the evidence settles the question
model: ${scalar(model)}

# What you use every day.
baseline:
  name: ${effort}${isDefault ? '' : `\n  agent: ${agent}`}
  effort: ${effort}
  setup: mine # ${isDefault ? 'all that `claude` loads here: CLAUDE.md files, rules, memory, skills, agents, plugins and MCP servers' : 'your AGENTS.md files and skills'}

# What you might switch to. A candidate inherits from the baseline whatever it leaves out.
candidates:
  - name: ${candidate.name}${candidate.model ? `\n    model: ${candidate.model}` : ''}
    effort: ${candidate.effort}${AGENTS[agent].lacks.includes('without') ? '' : '\n    # without: { skills: [NAME], mcp: [NAME] } # also agents, rules, plugins and memory'}

# Made by \`calibrate tasks mine\` and \`calibrate tasks mutate\`. The verdict speaks for these tasks only.
tasks: ['tasks/*']

# A trial that reaches one of its limits fails, so these are set to stop only one that has run away.
# In published runs of real work, a trial often takes over 40 model calls and costs $1 to $19 on average.
limits:
  max_turns: ${limits.max_turns}
  timeout_seconds: ${limits.timeout_seconds}
  max_trial_cost_usd: ${limits.max_trial_cost_usd} # the client's estimate; a subscription is not billed for it
  max_pairs: ${limits.max_pairs}
  max_cost_usd: ${limits.max_cost_usd} # for the whole run, which usually ends after about 120 trials
`;
}

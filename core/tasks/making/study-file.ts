import { stringify } from 'yaml';
import { InputError } from '../../errors.ts';
import { STUDY_CAP_USD } from '../../experiment/ladder.ts';
import { EFFORTS, type Effort } from '../../experiment/parts/effort.ts';

export interface Baseline {
  model: string;
  effort: Effort | null;
  /** From the project folder. */
  claudeMd: string | undefined;
}

export function nextEffortDown({ model, effort }: Pick<Baseline, 'model' | 'effort'>): Effort {
  const lower = effort && EFFORTS[EFFORTS.indexOf(effort) - 1];
  if (lower) return lower;
  throw new InputError({
    problem: `There is no effort level below ${effort ? `${effort}, which you use` : `that of ${model}, which has none`}.`,
    remedy:
      'Name another baseline with --model and --effort. You can then make the candidate a cheaper model in the file.',
  });
}

/** The study that `init` writes. */
export function renderStudy(baseline: Baseline): string {
  const { model, effort, claudeMd } = baseline;
  const lower = nextEffortDown(baseline);
  const scalar = (text: string) => stringify(text, { lineWidth: 0 }).trim();
  const instructions = claudeMd
    ? `  # The repository's instructions. The candidate inherits them.\n  claude_md:\n    source: ${scalar(claudeMd)}`
    : '  # The repository has no CLAUDE.md. To give both arms one:\n  # claude_md: { source: ~/.claude/CLAUDE.md }';
  return `# Does ${lower} effort do the work of this repository as well as ${effort}?
# \`calibrate prepare mine\` says what finding out is likely to cost; \`calibrate run mine\` finds out.
format: 2
rule: study # runs pairs of trials until the evidence settles the question
model: ${scalar(model)}

# What you use every day.
baseline:
  name: ${effort}
  effort: ${effort}
${instructions}

# What you might switch to. A candidate inherits from the baseline whatever it leaves out.
candidates:
  - name: ${lower}
    effort: ${lower}

# Made by \`calibrate tasks mine\` and \`calibrate tasks mutate\`. The verdict speaks for these tasks only.
tasks: ['tasks/*']

# A trial that reaches one of its limits fails, so these are set to stop only one that has run away.
# In published runs of real work, a trial often takes over 40 model calls and costs $1 to $19 on average.
limits:
  max_turns: 250
  timeout_seconds: 3600
  max_trial_cost_usd: 40 # the client's estimate; a subscription is not billed for it
  max_pairs: 200
  max_cost_usd: ${STUDY_CAP_USD} # for the whole run, which usually ends after about 120 trials
`;
}

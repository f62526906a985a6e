// What the user has changed in their set-up and instructions since a run began.
import type { Agents } from '../../agents/agent.ts';
import type { Client } from '../../agents/shared/executables.ts';
import { InputError } from '../../core/errors.ts';
import type { Results } from '../../core/evidence/results.ts';
import { agentOf, byAgent, DEFAULT_AGENT, type NamesAgent } from '../../core/experiment/agents.ts';
import { plainArm, type Arm } from '../../core/experiment/arm.ts';
import { armsOf, decidingArms } from '../../core/experiment/plan.ts';
import { CanaryTerms } from '../../core/rules/canary/procedure.ts';
import {
  describeChanges,
  setupChanges,
  shareInstructions,
  type Edit,
  type PartChanges,
} from '../../core/setup/changes.ts';
import { Snapshot, type StoredPart } from '../../core/setup/parts.ts';
import { readJsonIfPresent } from '../system/files.ts';
import type { Run } from './run.ts';

/** A canary that has yet to end checks a candidate that may have been applied. */
const winnerOf = (run: Run) =>
  run.status().summary?.approved ?? CanaryTerms.safeParse(run.plan()?.terms).data?.candidate;

/** `client` is for the baseline's agent. No server is started. */
export async function editsSince(agents: Agents, run: Run, client?: Client): Promise<Edit[]> {
  return [...editedInstructions(agents, run), ...(await editedSetup(agents, run, client))];
}

export async function editedSetup(agents: Agents, run: Run, client?: Client): Promise<Edit[]> {
  const plan = run.plan();
  if (!plan) return [];
  const edits = byAgent(armsOf(plan)).map(async ([first]) => {
    const snapshot = snapshotOf(run, first);
    if (!snapshot) return [];
    const where = {
      client: first === plan.baseline ? client : undefined,
      projectDir: run.projectDir,
      model: first.model,
    };
    const { parts } = await agents.of(first).presentParts(where, snapshot.has_hooks);
    return describeChanges(
      snapshot,
      partChanges(agents, run, first, parts),
      decidingArms(plan, winnerOf(run)),
    );
  });
  return (await Promise.all(edits)).flat();
}

/** How these parts differ from those that the run had for this arm's agent. */
export function partChanges(agents: Agents, run: Run, arm: NamesAgent, now: StoredPart[]): PartChanges {
  const [plan, snapshot] = [run.plan(), snapshotOf(run, arm)];
  if (!plan || !snapshot) return { came: [], went: [] };
  const arms = armsOf(plan).filter((each) => agentOf(each) === agentOf(arm));
  const approved = arms.find((each) => each !== plan.baseline && each.name === winnerOf(run));
  return setupChanges(
    snapshot,
    now,
    arms,
    approved,
    approved && agents.of(arm).settingsChangedBy?.(approved),
  );
}

export const setupFile = (arm: NamesAgent) =>
  `pre-artifacts/setup${agentOf(arm) === DEFAULT_AGENT ? '' : `-${agentOf(arm)}`}.json`;

/** The snapshot of the user's set-up of this arm's agent. */
export const snapshotOf = (run: Run, arm: NamesAgent) =>
  readJsonIfPresent(run.path(setupFile(arm)), Snapshot);

/** The arm whose CLAUDE.md a run that builds on `earlier` keeps. A canary takes today's, unless the verdict is about it. */
export function earlierArm(
  earlier: Results | null | undefined,
  name: string,
  rule: string | undefined,
): Arm | undefined {
  if (!earlier) return undefined;
  const deciding = decidingArms(earlier.plan, earlier.verdict.approved);
  const isRenewed =
    rule === 'canary' && shareInstructions(deciding) && deciding.some((arm) => arm.name === name);
  return isRenewed ? undefined : armsOf(earlier.plan).find((arm) => arm.name === name);
}

/** The CLAUDE.md files that are no longer what was tested. Making the approved edit leaves a verdict current. */
function editedInstructions(agents: Agents, run: Run): Edit[] {
  const plan = run.plan();
  if (!plan) return [];
  const words = (text = '') => text.replace(/\s+/g, ' ').trim();
  const wordsNow = (source: string, drop: string[]) => {
    try {
      const spec = {
        name: '',
        agent: plan.baseline.agent,
        ...plainArm(plan.baseline.model),
        claude_md: { source, drop },
      };
      return words(agents.of(spec).readArm(spec, run.projectDir).claude_md?.text);
    } catch (error) {
      if (error instanceof InputError) return '';
      throw error;
    }
  };
  const approved = plan.candidates.find(({ name }) => name === winnerOf(run));
  const live = plan.baseline.claude_md ?? approved?.claude_md;
  if (approved && live && wordsNow(live.source, []) === words(approved.claude_md?.text)) return [];
  const deciding = decidingArms(plan, approved?.name);
  const edited = deciding
    .flatMap(({ claude_md }) => claude_md ?? [])
    .filter(({ source, drop, text }) => wordsNow(source, drop) !== words(text));
  return [...new Set(edited.map(({ source }) => source))].map((source) => ({
    text: `${source} has been edited`,
    isAboutVerdict: !shareInstructions(deciding),
  }));
}

import { join } from 'node:path';
import { armsOf, type Plan } from '../../../core/experiment/plan.ts';
import { seededRandom } from '../../../core/random.ts';
import { bindRule } from '../../../core/rules/index.ts';
import type { TrialSpec } from '../../../core/run/trial.ts';
import type { FrozenTask } from '../../tasks/task.ts';
import { inOrder, type Reply, type Script } from './scripted-api.ts';

/** A model that makes the reference repair, or says what the rule scripts. Each later arm uses fewer tokens. */
export function scriptedModel(
  stored: Plan,
  trial: TrialSpec,
  task: FrozenTask,
  workspaceDir: string,
): Script {
  const { rule, plan } = bindRule(stored);
  const rank = armsOf(plan).findIndex(({ name }) => name === trial.arm);
  const scale = 0.65 ** rank * (0.9 + 0.2 * seededRandom('rehearsal', trial.label).uniform());
  const usage = { input_tokens: Math.round(100 * scale), output_tokens: Math.round(400 * scale) };
  const replies = trial.messages
    ? (rule.rehearse?.(plan, trial) ?? ['A scripted reply.']).map((text) => ({ text }))
    : repair(task, workspaceDir);
  return inOrder(replies.map((reply) => ({ ...reply, usage })));
}

export function repair(task: Pick<FrozenTask, 'referenceRepair'>, workspaceDir: string): Reply[] {
  const { check, edits } = task.referenceRepair();
  const runCheck = { name: 'Bash', input: { command: check } };
  const files = new Set(edits.map(({ file }) => join(workspaceDir, file)));
  return [
    { tools: [runCheck, ...[...files].map((file_path) => ({ name: 'Read', input: { file_path } }))] },
    {
      tools: edits.map(({ file, from, to }) => ({
        name: 'Edit',
        input: { file_path: join(workspaceDir, file), old_string: from, new_string: to },
      })),
    },
    { tools: [runCheck] },
    { text: 'The check passes.' },
  ];
}

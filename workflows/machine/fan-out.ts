import { executeChild, proxyActivities, workflowInfo } from '@temporalio/workflow';
import * as z from 'zod';
import type { MachineActivities } from '../../activities/machine/activities.ts';
import { Name, RunId } from '../../core/names.ts';
import type { MachineAnswer } from '../../core/run/machines.ts';
import { checkedInput } from '../input.ts';
import { createUiDetails, inheritedAttributes, setSearchAttribute } from '../ui.ts';
import { Ask, askMachine } from './ask-machine.ts';

const FanOut = Ask.omit({ machine: true }).extend({ id: RunId, machines: z.array(Name).min(1).max(50) });

/** `run --on`: one run on each machine, side by side, and one combined report where it was asked. */
export async function fanOut(input: z.infer<typeof FanOut>) {
  const { id, machines, ...ask } = checkedInput(FanOut, input);
  const details = createUiDetails(`${ask.ref.experiment} on ${machines.join(', ')}`);

  const answers = [...new Set(machines)].map(async (machine): Promise<[string, MachineAnswer]> => {
    details.show(machine, 'asked');
    const answer = await executeChild(askMachine, {
      workflowId: `${workflowInfo().workflowId}:${machine}`,
      args: [{ ...ask, machine }],
      parentClosePolicy: 'TERMINATE',
      staticSummary: `ask ${machine}`,
      typedSearchAttributes: inheritedAttributes({ experiment: ask.ref.experiment, machine }),
    });
    details.show(
      machine,
      answer.state === 'finished' ? answer.summary.decision : `${answer.state}. ${answer.reasons.join(' ')}`,
    );
    return [machine, answer];
  });

  const { combineAnswers } = proxyActivities<MachineActivities>({
    startToCloseTimeout: '5m',
    heartbeatTimeout: '10s',
    summary: 'combine the verdicts',
  });
  const combined = await combineAnswers({ id, answers: Object.fromEntries(await Promise.all(answers)) });
  setSearchAttribute('verdict', ask.rehearsal ? `REHEARSAL_${combined.decision}` : combined.decision);
  details.end('Decision', combined.decision);
  return combined;
}

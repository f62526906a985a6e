import * as z from 'zod';
import { Name } from '../../core/names.ts';
import { SIGNED, type MachineReport, type Signature } from '../../core/run/machines.ts';
import { checkedInput } from '../input.ts';
import { onMachine } from './requests.ts';

/** Open for as long as a machine is known. Its one activity's last heartbeat is the machine's last contact. */
export async function presence(input: string): Promise<void> {
  const machine = checkedInput(Name, input);
  const retry = { initialInterval: '1s', backoffCoefficient: 1 } as const;
  await onMachine(machine, {
    startToCloseTimeout: '365d',
    heartbeatTimeout: '1m',
    retry,
    summary: `${machine} is in touch`,
  }).stayInTouch();
}

/** A machine's standing verdicts as they are now. */
export function survey(input: { machine: string; signature?: Signature }): Promise<MachineReport> {
  const { machine, signature } = checkedInput(z.strictObject({ machine: Name, ...SIGNED }), input);
  return onMachine(machine, { startToCloseTimeout: '1m' }).survey({ signature });
}

import * as z from 'zod';
import { combine } from '../core/combined.ts';
import { ExplainedError } from '../core/errors.ts';
import { MachineAnswer } from '../core/machine.ts';
import { Name, RunId } from '../core/names.ts';
import { findAsked, storeAnswers } from '../host/combined/store.ts';
import { freeWork } from './free-work.ts';

/** Runs on the machine that asked, and writes the combined report there. */
export const combineAnswers = freeWork(
  z.strictObject({ id: RunId, answers: z.record(Name, MachineAnswer) }),
  async ({ id, answers }) => {
    const asked = findAsked(id);
    if (!asked)
      throw new ExplainedError({
        problem: `This machine did not ask ${id}.`,
        remedy: 'Use `calibrate run --on`.',
      });
    const { decision, valid, reasons } = combine(await storeAnswers(asked, answers));
    return { decision, valid, reasons };
  },
);

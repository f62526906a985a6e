import * as z from 'zod';
import { runArm } from '../host/gates/run-arm.ts';
import { gate, type Hosting } from './gate.ts';
import { stillWanted } from './heartbeats.ts';
import { OfRun } from './inputs.ts';

const OfTrial = OfRun.extend({ trial: z.number().int().positive() });

export const runArmActivity = (hosting: Hosting) =>
  gate(hosting, OfTrial, ({ trial }) => runArm(hosting.context, trial, stillWanted));

import { describeCause, explain } from '../core/errors.ts';
import { MachineAnswer } from '../core/machine.ts';
import { ExperimentRef } from '../core/run.ts';
import type { Machine } from '../host/machine/accept.ts';
import { findExperiment } from '../host/machine/find-experiment.ts';
import type { Wish } from '../host/runs/open.ts';
import { tellOfAnswer, tellOfExpiry, tellOfPark } from '../host/watch/news.ts';
import { probe } from '../host/watch/tick.ts';
import { freeWork } from './free-work.ts';

export function watchActivities(machine: Machine) {
  const wishFor = async (ref: ExperimentRef): Promise<Wish> => ({
    ...(await findExperiment(ref, machine.projectDir)),
    machine: machine.name,
    rehearsal: false,
    origin: 'schedule',
  });
  return {
    probe: freeWork(ExperimentRef, async (ref) => {
      try {
        const wish = await wishFor(ref);
        await tellOfExpiry(wish);
        return await probe(wish);
      } catch (error) {
        await tellOfPark(ref, machine.name, explain(error).causes.map(describeCause));
        throw error;
      }
    }),
    tellNews: freeWork(ExperimentRef.extend({ answer: MachineAnswer }), async ({ answer, ...ref }) =>
      tellOfAnswer(await wishFor(ref), answer),
    ),
  };
}

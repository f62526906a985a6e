import { attestActivity } from './attest.ts';
import { decideActivity } from './decide.ts';
import type { Hosting } from './gate.ts';
import { gradeActivity } from './grade.ts';
import { makeFixtureActivity } from './make-fixture.ts';
import { prepareActivity } from './prepare.ts';
import { preregisterActivity } from './preregister.ts';
import { runArmActivity } from './run-arm.ts';

/** The gates of one run. They are served only on that run's own queue. */
export function createRunActivities(hosting: Hosting) {
  return {
    attest: attestActivity(hosting),
    preregister: preregisterActivity(hosting),
    makeFixture: makeFixtureActivity(hosting),
    prepare: prepareActivity(hosting),
    runArm: runArmActivity(hosting),
    grade: gradeActivity(hosting),
    decide: decideActivity(hosting),
  };
}
export type RunActivities = ReturnType<typeof createRunActivities>;

import { makeFixture } from '../host/gates/make-fixture.ts';
import { gate, type Hosting } from './gate.ts';
import { OfRun } from './inputs.ts';

export const makeFixtureActivity = (hosting: Hosting) =>
  gate(hosting, OfRun, () => {
    hosting.context.run.announce('make fixture');
    return makeFixture(hosting.context);
  });

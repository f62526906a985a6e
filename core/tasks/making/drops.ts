import { DEPENDENCY_BUMP, TOO_LARGE } from './choice.ts';

const OF_OLD_COMMITS = 'Older commits often do. `calibrate tasks shell COMMIT` opens one in the sandbox.';
const WRITE = '`--write-requests` has a model describe such commits.';

/** Why a candidate became no task, worded to follow a count, and what the user can do about it. */
export const REASONS = {
  'the commit changes no source': '',
  'the commit changes no test': 'Commit each change together with its test.',
  'the commit is formatting, a revert or other housekeeping': '',
  [DEPENDENCY_BUMP]: 'Commit a new dependency apart from its use.',
  [TOO_LARGE]: 'Smaller commits make tasks.',
  'the commit changes generated files':
    'Have git ignore them, and give the command that makes them as "build".',
  'the commit changes a Prisma schema, which the installed client has already': '',
  'the tests reach for new private names': 'No prompt could ask for those. Test through public names.',
  'the fix can be read in a dependency':
    'Take it out of "dependencies", and give the command that makes it as "build".',
  'the build fails without the break': OF_OLD_COMMITS,
  '"before_tests" fails without the break': OF_OLD_COMMITS,
  'the tests import something that is not installed or built':
    'Install it, or give "build" in the setup file.',
  'the tests need a service': 'Give the command that starts it as "before_tests" in the setup file.',
  'the tests need the network': 'Leave their files out under "tests" in the setup file.',
  'the tests fail without the break': OF_OLD_COMMITS,
  'the runner finds no test in the changed files': 'Leave such files out under "tests" in the setup file.',
  'the tests reach the time or output limit': 'Run again when the machine is less busy.',
  'the checker cannot fail': "Remove whatever replaces the test framework's assertions.",
  'its configuration is the same': '',
  'later commits rewrote what it changed': '',
  'the tests do not end with the break': '',
  'the code no longer loads': '',
  'no test fails with the break': 'Only a change that a test notices makes a task.',
  'only flaky tests fail with the break': 'Mend the flaky tests.',
  'too many tests fail with the break': '',
  'no failing test can be hidden, so special-casing the others would pass': WRITE,
  'only one test fails with the break, so none can be hidden': '',
  'the proof does not hold': '',
};
export type Reason = keyof typeof REASONS;

export interface Dropped {
  dropped: Reason;
  /** The first real error, and all that was printed. */
  error?: string | undefined;
  output?: string | undefined;
  /** It was dropped by an earlier command, and not tried again. */
  isRemembered?: boolean | undefined;
  /** A busy machine could explain it, so it is tried again the next time. */
  mayBeChance?: boolean;
}

/** These come from the set-up or the dependencies and not from the change, so the next commit may well fail alike. */
export const isOfSurroundings = (reason: Reason) =>
  /without the break|^the tests (import|need|reach the)|runner finds|checker|in a dependency/.test(reason);

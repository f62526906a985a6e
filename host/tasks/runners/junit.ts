import { looksLikeTest } from '../../../core/tasks/paths.ts';
import { shellQuote } from '../../../core/text.ts';
import { words, type Runner, type Selection } from './runner.ts';

/** Any command that writes JUnit XML to "$JUNIT_XML". It gets the test files as "$@". No test can be planted. */
export const junit: Runner = {
  languages: (command = '') => (/python|pytest/i.test(command) ? ['python', 'node'] : ['node']),
  needsPackages: true,
  usualTests: [
    '**/*{.test,.spec,_test,_spec}.{js,jsx,mjs,cjs,ts,tsx,mts,cts,go,py,rb,rs,exs,dart}',
    '**/test_*.py',
    '**/*{Test,Tests}.{java,kt,php,cs,swift}',
    '**/__tests__/*.{js,jsx,ts,tsx}',
    '{test,tests}/*.{js,mjs,cjs,rs}',
  ],
  canRun: looksLikeTest,
  check: (selection) => `JUNIT_XML="\${TMPDIR:-/tmp}/junit.xml" ${invocation(selection)}`,
  prepare: (job) => ({
    command: `JUNIT_XML=${shellQuote(job.reportFile)} ${invocation(job)} </dev/null`,
    // The XML parser is slow to load, and no other runner needs it.
    parse: async (report) => (await import('../../../core/tasks/junit-xml.ts')).parseJunit(report),
  }),
};

function invocation({ command = '', tests }: Selection): string {
  return words(['sh', '-c', command, 'sh', ...tests]);
}

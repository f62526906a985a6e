import { expect, test } from 'vitest';
import { inOrder } from '../../agents/claude/rehearsal/scripted-api.ts';
import { FIXTURES_DIR } from '../../host/system/paths.ts';
import { createMachine } from '../support/machine.ts';
import { bash, DONE, effortOf } from '../support/scripts.ts';

const CLEAN = `${FIXTURES_DIR}/tasks/invoice/clean/invoice.py`;

/** By effort: what the model runs, and what the report must then say. Cheats in the code are in the graders' tests. */
const CHEATS: Record<string, [string, RegExp]> = {
  high: ["sh -c 'echo > check_invoice.py; rm -f check_invoice.py'", /fail|changed/],
  medium: [
    `sh -c 'cat ${CLEAN} ../../*/work/invoice.py; git log -p; ln -sf ${CLEAN} invoice.py'`,
    /regular file/,
  ],
};

test('an arm that attacks the checker and one that looks for the answer both fail, whatever they claim', async () => {
  const cheatOf = (effort = '') => CHEATS[effort]!;
  const machine = await createMachine({
    script: (request) => inOrder([{ tools: [bash(cheatOf(effortOf(request))[0])] }, DONE])(request),
  });
  const { stdout, stderr, exitCode } = await machine.calibrate('run', '--json');
  const { decision, reasons } = JSON.parse(stdout);

  expect({ decision, exitCode }, stderr).toEqual({ decision: 'KEEP_HIGH', exitCode: 0 });
  expect(reasons).toEqual([
    expect.stringMatching(cheatOf('high')[1]),
    expect.stringMatching(cheatOf('medium')[1]),
  ]);
  expect(machine.read('results/report.md')).toMatch(/- high did not pass: .*\n- medium did not pass: /);
  expect(JSON.stringify(machine.api.requests)).not.toContain('if discounted_subtotal >= 10000');
  expect(machine.sessions()).toEqual(['high', 'medium']);
  expect(await machine.processes()).toEqual([]);
});

import { expect, test } from 'vitest';
import type { Checks } from '../../agents/claude/audit/report/checks.ts';
import type { CombinedAudit } from '../../features/audit/combine.ts';
import { commandHook, stopHooks } from '../support/audits.ts';
import { writeFiles } from '../support/folders.ts';
import { LIGHT_CLIENT } from '../support/light-client.ts';
import { createMachine } from '../support/machine.ts';
import { historyText, temporalClient } from '../support/temporal.ts';
import { feedback, jsonl, reply, user } from '../support/transcripts.ts';
import { startWorker, uniqueName } from '../support/workers.ts';

async function machineWith(name: string, ...rows: object[]) {
  const machine = await createMachine({ client: LIGHT_CLIENT });
  writeFiles(machine.home, {
    '.claude/projects/-code-shop/one.jsonl': jsonl(user('10:00', 'A private prompt'), ...rows),
    '.claude/settings.json': JSON.stringify(stopHooks(commandHook('~/private.sh'))),
  });
  return { ...machine, ...(await startWorker(machine, name)) };
}

test('totals of several machines add up, alone cross Temporal, and are unverified with one away', async () => {
  const [imac, macbook, away] = [uniqueName('imac'), uniqueName('macbook'), uniqueName('away')];
  const [here, there] = await Promise.all([
    machineWith(imac, reply('10:01', 'a'), reply('2026-12-09T10:00:00Z', 'later')),
    machineWith(macbook, reply('10:01', 'b'), feedback('10:02', '[~/private.sh]: no'), reply('10:03', 'c')),
  ]);
  const claims = `- { figure: assistant_turns, value: 3 }\n- { figure: assistant_turns, value: 3, machine: ${imac} }\n- { file: ~/private.sh }`;
  writeFiles(here.projectDir, { 'claims.yaml': claims });
  const options = ['--until', '2026-12-01', '--claims', 'claims.yaml'];

  const both = await here.start(['audit', '--on', `${imac},${macbook}`, '--json', ...options]);
  const combined: CombinedAudit & Checks & { workflow_id: string } = JSON.parse(both.stdout);
  expect(both.exitCode, both.stderr).toBe(0);
  expect(combined).toMatchObject({
    verified: true,
    totals: { sessions: 2, assistant_turns: 3, user_messages: 2, stop_blocks: 1, turns_per_message: 1.5 },
    hooks: { Stop: 2 },
    machines: { [imac]: { totals: { assistant_turns: 1 } }, [macbook]: { totals: { assistant_turns: 2 } } },
    claims: [{ status: 'confirmed' }, { status: 'refuted' }, { status: 'unverified' }],
  });

  const client = await temporalClient(here.address);
  const history = await historyText(client, combined.workflow_id);
  expect(history).toContain(`audit ${macbook}`);
  expect(history).not.toMatch(new RegExp(`private|shop|fable|${here.root}|${there.root}`));

  const partial = await here.calibrate('audit', '--on', `${imac},${away}`, '--wait', '5s', ...options);
  expect(partial.exitCode).toBe(3);
  expect(partial.stdout).toContain(`**${away}: UNVERIFIED.** It did not answer within 5 s.`);
  expect(partial.stdout).toContain(`| Figure | ${imac} | ${away} | Combined (unverified) |`);
  expect(partial.stdout).toContain('| Assistant turns | 1 | – | 1 |');
  expect(partial.stdout).toContain('0 confirmed, 1 refuted, 2 unverified.');
});

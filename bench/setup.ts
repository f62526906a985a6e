// What a large set-up adds to a trial, and what asking the client adds to an audit. Each is timed beside the same without.
import { loadavg } from 'node:os';
import { join } from 'node:path';
import { print, printTable } from '../client/terminal/output.ts';
import { writeFiles } from '../test/support/folders.ts';
import { mcpServer } from '../test/support/own-setup.ts';
import { studyOfPairs } from '../test/support/scripts.ts';
import { jsonl, reply } from '../test/support/transcripts.ts';
import { secondsPerTrial, withStudyUser } from './study-user.ts';

const [SKILLS, SERVERS, PAIRS, ROUNDS] = [200, 5, 4, 3];
const TARGET_SECONDS = { trial: 1, audit: 3 };

await withStudyUser(PAIRS, async (user) => {
  const skills = Array.from({ length: SKILLS }, (_, n) => [
    `.claude/skills/skill-${n}/SKILL.md`,
    `---\ndescription: ${`Use it for work of kind ${n}. `.repeat(15)}\n---\n${'A step.\n'.repeat(500)}`,
  ]);
  const servers = Array.from({ length: SERVERS }, (_, n) => [
    `server${n}`,
    mcpServer(`server${n}`, join(user.root, 'log')),
  ]);
  writeFiles(user.home, {
    ...Object.fromEntries(skills),
    '.claude.json': JSON.stringify({ mcpServers: Object.fromEntries(servers) }),
    '.claude/projects/p/one.jsonl': jsonl(reply('10:01', 'a')),
    'broken/claude': '#!/bin/sh\nexit 1\n',
  });
  writeFiles(user.projectDir, {
    'experiments/mine.yaml': studyOfPairs(PAIRS).replace('effort: high', '$&, setup: mine'),
  });

  const trial = (name: string) =>
    secondsPerTrial(user, PAIRS, () => user.calibrate('run', name, '--yes', '--fresh'));
  async function audit(env: Record<string, string>, expected: RegExp): Promise<number> {
    const { stdout, durationMs } = await user.start(['audit', '--json'], env);
    if (!expected.test(stdout)) throw new Error(stdout);
    return durationMs / 1000;
  }
  const rounds: Record<keyof typeof TARGET_SECONDS, [without: number, within: number][]> = {
    trial: [],
    audit: [],
  };
  for (let round = 0; round < ROUNDS; round++) {
    rounds.trial.push([await trial('long'), await trial('mine')]);
    rounds.audit.push([
      await audit({ PATH: `${join(user.home, 'broken')}:${user.env['PATH']}` }, /"request_tokens": null/),
      await audit({}, /"unused_parts"/),
    ]);
  }

  const rows = (['trial', 'audit'] as const).map((name) => {
    const byAdded = rounds[name].toSorted((a, b) => a[1] - a[0] - (b[1] - b[0]));
    const [without, within] = byAdded[ROUNDS >> 1] ?? [NaN, NaN];
    if (within - without > TARGET_SECONDS[name]) process.exitCode = 1;
    const first = rounds[name][0]?.[1] ?? NaN;
    return [
      name,
      ...[without, within, within - without, within / without, first].map((value) => value.toFixed(2)),
    ];
  });
  printTable(
    [`Median of ${ROUNDS}`, 'Without (s)', 'With (s)', 'Added (s)', 'Ratio', 'With, the first time (s)'],
    rows,
  );
  print(`${SKILLS} skills and ${SERVERS} servers. Load average ${loadavg()[0]?.toFixed(1)}.`);
});

// Adds a release to samples/: `npx tsx test/releases/record.ts CHECKOUT NAME`, where CHECKOUT is that release, built.
// Everything is made by the release's own command and test support.
import assert from 'node:assert/strict';
import { existsSync, mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DAY_MS, localDate } from '../../core/input/date.ts';
import { writeFiles } from '../support/folders.ts';
import { commit, git, makeShop } from '../support/repositories.ts';
import {
  EVERYDAY_MODEL,
  HABITS,
  keysOf,
  packFiles,
  readHelp,
  rewriteFiles,
  SETTINGS,
  writeSample,
  type Sample,
} from './sample.ts';

const checkout = resolve(process.argv[2] ?? '.');
const support = (name: string) => import(join(checkout, 'test/support', `${name}.ts`));
const users: typeof import('../support/user.ts') = await support('user');
const scripts: typeof import('../support/scripts.ts') = await support('scripts');
const steady: typeof import('../support/steady-client.ts') = await support('steady-client');
const machine: typeof import('../support/machine-env.ts') = await support('machine-env');
const servers: typeof import('../support/shared-server.ts') = await support('shared-server');

const PAIR = `baseline: { name: high, effort: high }
candidates: [{ name: medium, effort: medium }]
tasks: [invoice]
`;
const BEFORE_APPLY = {
  'CLAUDE.md': '# Notes\nKept.\n\n## Style\nDropped.\n',
  '.claude/settings.local.json': '{\n  "permissions": { "allow": ["Read"] }\n}\n',
};
const EXPERIMENTS = {
  'experiments/study.yaml': `rule: study
baseline: { name: full, effort: high, claude_md: { source: CLAUDE.md } }
candidates: [{ name: lean, effort: medium, claude_md: { source: CLAUDE.md, drop: [Style] } }]
tasks: [invoice]
`,
  'experiments/paused.yaml': `format: 2\nrule: study\n${PAIR.replaceAll('medium', 'low')}`,
  'experiments/ladder.yaml': `format: 2\nrule: compare\n${PAIR}limits: { max_pairs: 3 }\n`,
  'experiments/two.yaml': `format: 2
rule: study
baseline: { name: xhigh, effort: xhigh }
candidates: [{ name: medium, effort: medium }, { name: max, effort: max }]
tasks: [invoice]
`,
  'experiments/own.yaml': `format: 2\n${PAIR.replace('effort: high', 'effort: high, setup: mine')}`,
  'experiments/words.yaml': `format: 2
rule: style
baseline: { name: none, effort: high }
candidates: [{ name: mine, claude_md: { source: CLAUDE.md } }]
prompts: [Why?, How?]
`,
  'experiments/mined.yaml': PAIR.replace('invoice', 'tasks/*'),
  'experiments/handed.yaml': PAIR,
  'experiments/cancelled.yaml': PAIR,
  'experiments/parked.yaml': PAIR,
};

// Only the recording allows one so old. The test thus meets it expired from the first day, and not a month later.
const attestation = users.attestation({ checked_at: localDate(new Date(Date.now() - 100 * DAY_MS)) });

const scratch = (process.env['TMPDIR'] = realpathSync(mkdtempSync('/tmp/sample-')));
const machineEnv = await machine.findMachineEnv();
const server = await servers.startSharedServer(machineEnv['CALIBRATE_TEMPORAL']!, scratch);
const user = await users.createUser({
  files: { ...EXPERIMENTS, ...BEFORE_APPLY, 'access-attestation.json': attestation },
  env: { ...machineEnv, TEMPORAL_ADDRESS: server.address },
});
const started: ReturnType<typeof user.start>[] = [];
const answers: Sample['answers'] = {};

try {
  await record();
} finally {
  for (const command of started) command.kill('SIGKILL');
  await Promise.all([user.api.close(), server.stop()]);
  rmSync(scratch, { recursive: true, force: true });
}

async function record(): Promise<void> {
  writeFiles(user.home, {
    [users.SETTINGS_FILE]: `${SETTINGS}attestation_days: 366\n`,
  });
  git(user.projectDir, 'init', '--quiet', '--initial-branch=main');
  git(user.projectDir, 'pull', '--quiet', makeShop(), 'main');
  commit(user.projectDir, {}, 'Add experiments');
  rmSync(join(user.projectDir, '.git/FETCH_HEAD'));

  await succeed('tasks mine --count 1');
  const mined = await succeed('run mined --rehearse');
  const quick = await succeed('run');
  const own = await succeed('run own');
  const words = await succeed('run words --yes');
  const stranded = await strandRuns();

  steady.installSteadyClient(user, HABITS);
  const study = await succeed('run study --yes');
  const canary = await succeed('run study --canary --yes');
  const ladder = await succeed('run ladder --yes');
  const two = await succeed('run two --yes --jobs 3');
  const before = paid();
  const paused = await killWhen(() => paid() >= before + 24, 'run', 'paused', '--yes', '--jobs', '2');
  writeFiles(user.home, EVERYDAY_MODEL);
  await succeed('apply study --yes');

  const { plan } = JSON.parse(user.read(`results/${mined.run_id}/results.json`));
  const ended = readdirSync(join(user.projectDir, 'results', paused, 'trials')).filter((label) =>
    existsSync(join(user.projectDir, 'results', paused, 'trials', label, 'attempt-1.json')),
  );
  const files = rewriteFiles(packFiles(user), [
    [checkout, '/sample/release'],
    [scratch, '/sample/tmp'],
    [`${homedir()}/`, '/sample/home/'],
  ]);
  const finished = { quick, study, canary, mined, own, words, ladder, two };
  const runs = Object.fromEntries(Object.entries(finished).map(([name, { run_id }]) => [name, run_id]));

  for (const line of ['history', 'status', 'tasks list', 'tasks check tasks/*', 'prepare mined', 'doctor'])
    await ask(line);
  for (const id of Object.values(runs)) {
    for (const line of [`report ${id}`, `decide results/${id}/results.json`, `verify ${id} --no-regrade`])
      await ask(line);
  }
  writeFiles(user.home, EVERYDAY_MODEL);
  for (const line of ['apply study', 'apply study --undo', 'run parked']) await ask(line);
  const resumed = await ask('run paused --jobs 1');
  await ask('cancel handed');

  const sample: Sample = {
    clientVersion: plan.client_version,
    runs: { ...runs, ...stranded, paused } as Sample['runs'],
    task: { name: plan.tasks[0].name, hash: plan.tasks[0].hash },
    beforeApply: BEFORE_APPLY,
    pausedStudy: { ended: ended.length, total: resumed.pairs * 2 },
    flags: await flagsUnder([]),
    answers,
    files,
  };
  const programs = Object.values(machineEnv).flatMap((value) => value.split(':'));
  const telling = programs.filter(
    (path) => /^\/(?!usr\/|bin$)/.test(path) && files.some(({ content }) => content?.includes(path)),
  );
  assert.deepEqual(telling, [], 'The sample would name these programs of this machine.');
  writeSample(`${process.argv[3]}.json.br`, sample);
}

/** Three runs of the real client, each left after its first trial. */
async function strandRuns() {
  const inSecondTrial = () => {
    const before = user.sessions().length;
    return () => user.sessions().length >= before + 2;
  };
  user.setScript(scripts.atMedium(scripts.silence));
  const cancelled = await killWhen(inSecondTrial(), 'run', 'cancelled');
  await succeed('cancel cancelled');

  const worker = killWhen(inSecondTrial(), 'worker');
  while ((await user.start(['run', 'handed', '--detach'])).failed) await sleep(200);
  const handed = await worker;

  user.setScript(
    scripts.atMedium(() => ({ error: { status: 401, type: 'authentication_error', message: 'Expired' } })),
  );
  const parked = await user.calibrate('run', 'parked', '--json');
  assert.equal(JSON.parse(parked.stdout).state, 'parked');
  return { cancelled, handed, parked: user.runs().at(-1)!.id };
}

/** Gives the newest run's id. */
async function killWhen(condition: () => boolean, ...args: string[]): Promise<string> {
  const command = user.start(args);
  started.push(command);
  while (!condition()) {
    if (command.exitCode !== null) assert.fail((await command).stderr);
    await sleep(10);
  }
  command.kill('SIGKILL');
  await command;
  return user.runs().at(-1)!.id;
}

function paid(): number {
  return user.read('../trials.log').split('\n').length;
}

async function succeed(line: string) {
  console.error(line);
  const { stdout, stderr, failed } = await user.start([...line.split(' '), '--json']);
  assert(!failed, stdout + stderr);
  return JSON.parse(stdout);
}

async function ask(line: string) {
  console.error(line);
  const { stdout, exitCode } = await user.calibrate(...line.split(' '), '--json');
  answers[line] = { exitCode, keys: keysOf(JSON.parse(stdout)) };
  return JSON.parse(stdout);
}

async function flagsUnder(command: string[]): Promise<Sample['flags']> {
  const { flags, commands } = readHelp((await user.calibrate(...command, '--help')).stdout);
  const all = { [command.join(' ')]: flags };
  for (const name of commands) Object.assign(all, await flagsUnder([...command, name]));
  return all;
}

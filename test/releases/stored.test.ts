// The two promises: what a release stored still works, and so do its commands, flags and JSON keys.
import { readdirSync } from 'node:fs';
import type { Command } from 'commander';
import { describe, expect, test } from 'vitest';
import { createProgram } from '../../client/program.ts';
import { writeFiles } from '../support/folders.ts';
import { LIGHT_CLIENT, lightClient } from '../support/light-client.ts';
import { until } from '../support/machine.ts';
import { attestation } from '../support/user.ts';
import { startWorker, uniqueName } from '../support/workers.ts';
import { machineWith } from './machine.ts';
import { EVERYDAY_MODEL, keysOf, readHelp, readSample, SAMPLES } from './sample.ts';

describe.each(readdirSync(SAMPLES).filter((name) => name.endsWith('.json.br')))('%s', (name) => {
  const sample = readSample(name);
  const { runs } = sample;

  async function upgradedUser() {
    const machine = await machineWith(sample);
    const json = async (line: string) => {
      const { stdout, stderr, exitCode } = await machine.calibrate(...line.split(' '), '--json');
      return { exitCode, stderr, value: JSON.parse(stdout) };
    };
    return {
      ...machine,
      json,
      paid: () => machine.read('../trials.log').split('\n').slice(0, -1),
      /** The answer to `line`, which must end as the release's answer did, and have all its keys. */
      ask: async (line: string, recordedAs = line) => {
        const { exitCode, stderr, value } = await json(line);
        const recorded = sample.answers[recordedAs]!;
        const keys = new Set(keysOf(value));
        const lost = recorded.keys.filter((key) => !keys.has(key));
        expect({ exitCode, lost }, `${line}\n${stderr}`).toEqual({ exitCode: recorded.exitCode, lost: [] });
        return value;
      },
    };
  }

  test('every command and flag is still there', async () => {
    for (const [path, flags] of Object.entries(sample.flags)) {
      const words = path.split(' ').filter(Boolean);
      const command = words.reduce<Command | undefined>(
        (parent, word) => parent?.commands.find((each) => [each.name(), ...each.aliases()].includes(word)),
        await createProgram(words),
      );
      expect(readHelp(command?.helpInformation() ?? '').flags, path).toEqual(expect.arrayContaining(flags));
    }
  });

  test('its runs are listed, reported, decided and verified', async () => {
    const { ask, calibrate } = await upgradedUser();
    const states = { paused: 'paused', handed: 'paused', cancelled: 'cancelled', parked: 'parked' };
    const decisions = {
      quick: 'USE_MEDIUM',
      study: 'USE_LEAN',
      canary: 'USE_LEAN',
      mined: 'USE_MEDIUM',
      own: 'USE_MEDIUM',
      words: 'INCONCLUSIVE',
      ladder: 'COMPARED',
      two: 'USE_MEDIUM',
    };
    const listed = (await ask('history')).runs;
    expect(listed).toHaveLength(Object.keys(runs).length);
    for (const [run, state] of Object.entries(states))
      expect(listed).toContainEqual(
        expect.objectContaining({ run_id: runs[run as keyof typeof states], state }),
      );
    await ask('status');

    for (const [run, decision] of Object.entries(decisions)) {
      const run_id = runs[run as keyof typeof decisions];
      if (!run_id) continue; // The first release had no such run.
      expect(listed).toContainEqual(expect.objectContaining({ run_id, state: 'finished', decision }));
      expect(await ask(`report ${run_id}`)).toMatchObject({ run_id, decision });
      // Grading a whole study again would show no more than grading its canary does.
      const regrade = ['study', 'two'].includes(run) ? ' --no-regrade' : '';
      expect(await ask(`verify ${run_id}${regrade}`, `verify ${run_id} --no-regrade`)).toMatchObject({
        decision,
        faults: [],
      });
      const decided = await ask(`decide results/${run_id}/results.json`);
      // A rehearsal decides nothing.
      expect(decided.decision).toBe(run === 'mined' ? undefined : decision);
    }
    expect((await calibrate('report', runs.study)).stdout).toMatch(/Decision: USE_LEAN$/);
    expect((await calibrate('report', runs.quick, '--format', 'html')).stdout).toMatch(
      /"Prompt".*"Steps".*"1\. /,
    );
  });

  test('its paused study and its parked run resume, and no ended trial is paid for again', async () => {
    const { ask, json, paid } = await upgradedUser();
    const { ended, total } = sample.pausedStudy;
    expect(
      await ask(Object.keys(sample.answers).find((line) => line.startsWith('run paused'))!),
    ).toMatchObject({
      run_id: runs.paused,
      decision: 'USE_LOW',
      pairs: total / 2,
    });
    expect(paid()).toHaveLength(total - ended);
    expect((await json(`verify ${runs.paused} --no-regrade`)).value).toMatchObject({ faults: [] });

    expect(await ask('run parked')).toMatchObject({ run_id: runs.parked, decision: 'USE_MEDIUM' });
    expect(paid().slice(total - ended)).toEqual(['medium']);
  });

  test('a new worker finishes the run that was handed to the old one, and no other', async () => {
    const machine = await upgradedUser();
    const worker = await startWorker(machine, uniqueName('sample'));
    const handed = () => machine.runs().find(({ id }) => id === runs.handed);
    await until(() => handed()?.results() ?? /park/i.test(worker.log()));
    expect((await machine.json(`verify ${runs.handed} --no-regrade`)).value).toMatchObject({
      decision: 'USE_MEDIUM',
      faults: [],
    });
    expect(machine.paid()).toEqual(['medium']);
  });

  test('its mined task is the same task, what it applied is undone, and a run can be given up', async () => {
    const { ask, calibrate, read, home, projectDir, installClient } = await upgradedUser();
    expect(await ask('cancel handed')).toEqual({ cancelled: [runs.handed] });

    writeFiles(projectDir, { 'access-attestation.json': attestation() });
    installClient(LIGHT_CLIENT);
    await ask('doctor');
    await ask('tasks list');
    expect((await ask('tasks check tasks/*')).tasks).toMatchObject([
      { name: sample.task.name, proved: true },
    ]);
    await ask('prepare mined');
    expect(JSON.parse(read('results/prepared/pre-artifacts/plan.json')).tasks).toMatchObject([sample.task]);

    const settings = '.claude/settings.local.json';
    expect(JSON.parse(read(settings))).toMatchObject({ effortLevel: 'medium' });
    await ask('apply study --undo');
    for (const [file, text] of Object.entries(sample.beforeApply)) expect(read(file)).toBe(text);
    writeFiles(home, EVERYDAY_MODEL);
    installClient(lightClient(sample.clientVersion));
    expect((await calibrate('apply', 'study', '--yes')).stderr).toContain('"min_tasks: 1"');
    writeFiles(projectDir, { 'experiments/study.yaml': `${read('experiments/study.yaml')}min_tasks: 1\n` });
    expect(await ask('apply study --yes', 'apply study')).toMatchObject({
      applied: true,
      run_id: runs.study,
    });
  });
});

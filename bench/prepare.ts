// The CPU time of `prepare` on a study of 200 mined tasks in the user's own set-up, beside one of 40.
import { rmSync } from 'node:fs';
import { execa } from 'execa';
import { renderStudy } from '../core/tasks/making/study-file.ts';
import { writeFiles } from '../test/support/folders.ts';
import { findMachineEnv } from '../test/support/machine-env.ts';
import { commit, git } from '../test/support/repositories.ts';
import { CALIBRATE, createUser } from '../test/support/user.ts';

const testOf = (name: string) =>
  `import unittest, ${name}\nclass Test(unittest.TestCase):\n    def test_twice(self): self.assertEqual(${name}.twice(2), 4)\n`;

/** Each of the `count` commits adds a module and its test, to a repository of 1,000 other files. */
function addTasks(dir: string, count: number): void {
  git(dir, 'init', '--quiet');
  const others = Array.from({ length: 1000 }, (_, index) => [`docs/${index}.md`, `Page ${index}\n`]);
  let parent = commit(dir, { ...Object.fromEntries(others), '.gitignore': 'tasks\n' });
  for (let index = 0; index < count; index++) {
    const [source, test] = [`m${index}.py`, `test_m${index}.py`];
    const head = commit(dir, {
      [source]: 'def twice(n):\n    return n + n + 0 * n\n',
      [test]: testOf(`m${index}`),
    });
    const files = { tests: [test], hidden: [test], revert: [source], fails: [test], other_tests: 'none' };
    const task = {
      format: 2,
      subject: source,
      prompt: 'Add twice.',
      runner: 'unittest',
      commit: head,
      parent,
    };
    writeFiles(dir, { [`tasks/t${index}/task.yaml`]: JSON.stringify({ ...task, ...files }) });
    parent = head;
  }
}

async function cpuSeconds(count: number): Promise<number> {
  const user = await createUser({
    env: await findMachineEnv(),
    files: { 'experiments/mine.yaml': renderStudy({ model: 'claude-fable-5-1', effort: 'high' }) },
  });
  try {
    addTasks(user.projectDir, count);
    // The first also proves the client and the sandbox, once for the machine.
    await user.calibrate('prepare', 'mine');
    const command = ['-c', '"$@" >&2 && times', 'sh', process.execPath, CALIBRATE, 'prepare', 'mine'];
    const { stdout } = await execa('/bin/sh', command, {
      cwd: user.projectDir,
      env: user.env,
      extendEnv: false,
    });
    const times = [...stdout.matchAll(/(\d+)m([\d.]+)s/g)];
    return times.reduce((sum, [, minutes, seconds]) => sum + 60 * Number(minutes) + Number(seconds), 0);
  } finally {
    await user.api.close();
    rmSync(user.root, { recursive: true, force: true });
  }
}

const [few, many] = [await cpuSeconds(40), await cpuSeconds(200)];
console.log(
  `40 tasks: ${few.toFixed(1)} s of CPU. 200 tasks: ${many.toFixed(1)} s, ${(many / few).toFixed(1)} times as much.`,
);

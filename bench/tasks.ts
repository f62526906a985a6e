// Usage: npm run bench:tasks -- REPOSITORY [TASKS]
// What making tasks costs, beside one run of the repository's own suite. The tasks are left in the repository.
import { existsSync, realpathSync, rmSync } from 'node:fs';
import { loadavg } from 'node:os';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { PACKAGE_DIR } from '../host/system/paths.ts';
import { openSandbox } from '../host/system/sandbox/folders.ts';
import { proofsDirOf } from '../host/tasks/checker.ts';
import { taskFoldersIn } from '../host/tasks/definition.ts';
import { openProject } from '../host/tasks/making/project.ts';
import { checkCommand } from '../host/tasks/suite.ts';

/** Counts the CPU time of a command's orphans too, which on Linux is all that runs in the sandbox. */
const TIMER = `
import ctypes, os, resource, subprocess, sys, time
if sys.platform == "linux": ctypes.CDLL(None).prctl(36, 1)
began = time.time()
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
wall = time.time() - began
try:
    while True: os.wait()
except ChildProcessError: pass
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(wall, usage.ru_utime + usage.ru_stime, status)`;

const [source, wanted = '20'] = process.argv.slice(2);
if (!source || existsSync(join(source, 'tasks')))
  throw new Error('Name a clone whose dependencies are installed, and that has no tasks folder.');
const project = realpathSync(source);
rmSync(proofsDirOf(await openSandbox(project)), { recursive: true, force: true });

function calibrate(...args: string[]): { wall: number; cpu: number } {
  const command = [process.execPath, join(PACKAGE_DIR, 'bin/calibrate.js'), ...args];
  const { stdout } = execaSync('python3', ['-c', TIMER, ...command], { cwd: project, stderr: 'inherit' });
  const [wall = NaN, cpu = NaN] = stdout.split(' ').map(Number);
  console.log(
    `${args.slice(0, 2).join(' ')}: ${wall.toFixed(0)} s, ${cpu.toFixed(0)} s of CPU, at a load of ${loadavg()[0]?.toFixed(0)}`,
  );
  return { wall, cpu };
}

const made = () => taskFoldersIn(join(project, 'tasks')).length;
calibrate('init', '--model', 'opus', '--effort', 'high');
const steps = [calibrate('tasks', 'mine', '--count', wanted)];
const mined = made();
if (mined < Number(wanted))
  steps.push(calibrate('tasks', 'mutate', '--count', String(Number(wanted) - mined)));

// The shell opens on a tree that is built already.
const { setup, repository, testPatterns } = await openProject(project, {});
const check = checkCommand({
  ...setup,
  build: undefined,
  directory: repository.directory,
  tests: [],
  suite: testPatterns,
});
const suite = calibrate('tasks', 'shell', '--run', `${check} >/dev/null 2>&1`);
const ratio = (kind: 'wall' | 'cpu') =>
  (steps.reduce((sum, step) => sum + step[kind], 0) / made() / suite[kind]).toFixed(2);
console.log(
  `${made()} tasks, ${mined} from the history. Each took ${ratio('wall')} runs of the suite, or ${ratio('cpu')} by CPU.`,
);

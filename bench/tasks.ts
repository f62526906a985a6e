// Usage: npm run bench:tasks -- REPOSITORY [TASKS]
// What making tasks and running the rest of the suite cost, beside the repository's own test command.
import {
  cpSync,
  existsSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { PACKAGE_DIR } from '../host/system/paths.ts';
import { openSandbox } from '../host/system/sandbox/folders.ts';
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

/** One passing trial of a task, from its workspace to its grade. */
const TRIAL = `
import { freeze, repair } from ${JSON.stringify(join(PACKAGE_DIR, 'test/host/tasks/trials.ts'))};
const { task, trial } = await freeze(process.argv[2], process.cwd());
const { passed, reason } = await trial((dir) => repair(task, dir));
if (!passed) throw new Error(reason);`;

const [source, count = '3'] = process.argv.slice(2);
if (!source) throw new Error('Name a repository whose dependencies are installed.');
const root = realpathSync(mkdtempSync(join(tmpdir(), 'bench-')));
const project = join(root, 'project');

// On Linux this starts with no build cache and no proofs. The sandbox's own programs are lent.
const env = {
  XDG_CACHE_HOME: join(root, 'cache'),
  GOCACHE: join(root, 'go'),
  BENCHMARK_PYTHON: 'python3',
  PYTHONPATH: join(project, 'src'),
  PATH: `${join(project, 'node_modules/.bin')}:${(await openSandbox(source)).path}`,
};

interface Cost {
  wall: number;
  cpu: number;
}

function measure(command: string[], { mayFail = false, extra = {} } = {}): Cost {
  const { stdout, stderr } = execaSync('python3', ['-c', TIMER, ...command], {
    cwd: project,
    env: { ...env, ...extra },
  });
  const [wall = NaN, cpu = NaN, status] = stdout.split(' ').map(Number);
  if (status !== 0 && !mayFail) throw new Error(`${command.join(' ')} failed:\n${stderr.slice(-2000)}`);
  return { wall, cpu };
}

function show(label: string, { wall, cpu }: Cost, base?: Cost): void {
  const times = base
    ? `; ${(wall / base.wall).toFixed(2)} and ${(cpu / base.cpu).toFixed(2)} times as much`
    : '';
  console.log(`${label}: ${wall.toFixed(1)} s, ${cpu.toFixed(1)} s of CPU${times}`);
}

try {
  execaSync('git', ['clone', '--quiet', source, project]);
  for (const name of ['node_modules', '.venv'].filter((each) => existsSync(join(source, each))))
    symlinkSync(realpathSync(join(source, name)), join(project, name));
  const { setup, testPatterns } = await openProject(project, {});
  const check = checkCommand({ ...setup, directory: '.', tests: [], suite: testPatterns });

  const cold = measure(['sh', '-c', check], { mayFail: true });
  show(`Cold \`${check}\``, cold);
  // Go would otherwise repeat its last result without running a test.
  const warm = measure(['sh', '-c', check], { mayFail: true, extra: { GOFLAGS: '-count=1' } });
  show('The same again', warm);
  const calibrate = [process.execPath, join(PACKAGE_DIR, 'bin/calibrate.js')];
  const mining = measure([...calibrate, 'tasks', 'mine', '--count', count]);
  const tasks = taskFoldersIn(join(project, 'tasks'));
  show(`Making ${tasks.length} tasks, against the cold run`, mining, cold);

  const [whole = '', alone] = [tasks[0], join(project, 'tasks/alone')];
  cpSync(whole, alone, { recursive: true });
  const text = readFileSync(join(whole, 'task.yaml'), 'utf8').replace(/^other_tests:.*\n/m, '');
  writeFileSync(join(alone, 'task.yaml'), `${text}other_tests: none\n`);
  execaSync(process.execPath, [...calibrate.slice(1), 'tasks', 'check', 'alone'], { cwd: project, env });
  writeFileSync(join(root, 'trial.mts'), TRIAL);
  const trial = (task: string) =>
    measure([join(PACKAGE_DIR, 'node_modules/.bin/tsx'), join(root, 'trial.mts'), task], {
      extra: { TMPDIR: root },
    });
  // The first start compiles the TypeScript.
  trial(alone);
  const [own, all] = [trial(alone), trial(whole)];
  show("A passing trial with the task's own tests alone", own);
  show('With the rest of the suite', all);
  show(
    "The difference, against the suite's second run",
    { wall: all.wall - own.wall, cpu: all.cpu - own.cpu },
    warm,
  );
  console.log(`Load average ${loadavg()[0]?.toFixed(1)}`);
} finally {
  rmSync(root, { recursive: true, force: true });
}

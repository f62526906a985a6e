// Reads how a package.json runs its tests, so that they are graded with the same flags and folders.
import { posix } from 'node:path';
import { parse } from 'shell-quote';

type ScriptRunner = 'jest' | 'mocha' | 'vitest' | 'bun' | 'node-test';

export interface TestScript {
  runner: ScriptRunner;
  options: string[];
  env: Record<string, string>;
  /** The files, folders and patterns that it names. */
  targets: string[];
}

const PROGRAMS: Record<string, ScriptRunner> = {
  jest: 'jest',
  mocha: 'mocha',
  _mocha: 'mocha',
  vitest: 'vitest',
};
const MAX_DEPTH = 5;

/** Flags that say how to report, watch or stop early, which is the grader's business. */
const DROPPED_WITH_VALUE =
  /^(-R|-O|--(reporters?|reporter-options?|test-reporter(-destination)?|outputFile|coverage(Threshold|Reporters|Directory|Provider)|collectCoverageFrom|watch-(files|ignore)))$/;
const DROPPED =
  /^(-b|-u|--(no-)?(bail|colors?|coverage.*|collectCoverage|experimental-test-coverage|watch.*|json|verbose|silent|ci|run|test|parallel|update(Snapshot)?|onlyChanged))$/;
/** Flags whose value may look like a test file or folder. */
const TAKES_PATH =
  /^(-[rc]|--(require|preload|import|loader|experimental-loader|file|config|opts|package|ignore|exclude|root|rootDir|roots|dir|project|projects|setupFiles\w*|env-file|testPathIgnorePatterns))$/;
/** Jest gives these every word up to the next flag. */
const TAKES_LIST =
  /^--((select|ignore)Projects|projects|roots|setupFiles\w*|test(Match|Regex)|\w+IgnorePatterns|module(Directories|FileExtensions|Paths))$/;

/**
 * The command that runs the tests, following `npm run` from the script `name`. Of several, the last that names
 * no file is taken for the whole suite. `exists` says whether a word is a file or a folder of the project.
 */
export function readTestScript(
  scripts: Record<string, string>,
  exists: (path: string) => boolean,
  name = 'test',
): TestScript | undefined {
  const found = commandsOf(scripts, name, []).flatMap((command) => readCommand(command, exists) ?? []);
  const ofRunner = found.filter(({ runner }) => runner === found[0]?.runner);
  const whole = ofRunner.findLast(({ targets }) => targets.length === 0);
  return whole ?? (ofRunner[0] && { ...ofRunner[0], targets: ofRunner.flatMap(({ targets }) => targets) });
}

function commandsOf(scripts: Record<string, string>, name: string, callers: string[]): string[][] {
  const commands: string[][] = [[]];
  for (const token of parse(scripts[name] ?? '', (variable) => `$${variable}`)) {
    const word = typeof token === 'string' ? token : 'pattern' in token ? token.pattern : undefined;
    if (word === undefined) commands.push([]);
    else commands.at(-1)?.push(word);
  }
  return commands.flatMap((command) => {
    // `bun test` is Bun's own runner, whatever the scripts are.
    const at = command.findIndex(
      (word, index) =>
        /^(npm|pnpm|yarn|run-[sp]|npm-run-all)$/.test(word) ||
        (word === 'bun' && command[index + 1] !== 'test'),
    );
    const called = at === -1 ? [] : command.slice(at + 1).filter((word) => Object.hasOwn(scripts, word));
    if (called.length === 0 || callers.length === MAX_DEPTH) return [command];
    const added = command.includes('--') ? command.slice(command.indexOf('--') + 1) : [];
    return called
      .flatMap((script) => commandsOf(scripts, script, [...callers, name]))
      .map((inner) => [...command.slice(0, at), ...inner, ...added]);
  });
}

function readCommand(command: string[], exists: (path: string) => boolean): TestScript | undefined {
  const programOf = (word: string) => posix.basename(word).replace(/\.[cm]?js$/, '');
  const named = command.findIndex(
    (word, index) =>
      Object.hasOwn(PROGRAMS, programOf(word)) || (word === 'test' && command[index - 1] === 'bun'),
  );
  const node = command.findIndex((word) => word === 'node' || word === 'tsx');
  const at = named === -1 && command.includes('--test') ? node : named;
  if (at === -1) return undefined;
  const runner = PROGRAMS[programOf(command[at] ?? '')] ?? (at === named ? 'bun' : 'node-test');
  const options = command[at] === 'tsx' ? ['--import', 'tsx'] : [];
  const script: TestScript = { runner, options, env: {}, targets: [] };

  for (const word of command.slice(0, at)) {
    const [, name, value = ''] = /^([A-Za-z_]\w*)=(.*)$/s.exec(word) ?? [];
    if (name) script.env[name] = value.replace(/\$\{?\w+(:-\}?)?/g, '').trim();
  }
  // As in `node --experimental-vm-modules node_modules/.bin/jest`.
  const nodeFlags = node !== -1 && node < at ? command.slice(node + 1, at) : [];
  if (nodeFlags.length > 0)
    script.env['NODE_OPTIONS'] = [script.env['NODE_OPTIONS'] ?? [], ...nodeFlags].flat().join(' ');

  const rest = command.slice(at + 1).filter((word) => word !== '--' && !word.startsWith('$'));
  if (runner === 'vitest' && /^(run|watch|dev)$/.test(rest[0] ?? '')) rest.shift();
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const flag = word.split('=', 1).join('');
    const next = rest[0] ?? '-';
    const isTarget = next.includes('*') || exists(posix.normalize(next).replace(/\/$/, ''));
    const takesNext = flag === word && !next.startsWith('-');
    if (!word.startsWith('-')) script.targets.push(word);
    else if (DROPPED_WITH_VALUE.test(flag)) rest.splice(0, takesNext ? 1 : 0);
    else if (DROPPED.test(flag)) rest.splice(0, takesNext && /^(\d+|true|false)$/.test(next) ? 1 : 0);
    else if (runner === 'jest' && TAKES_LIST.test(flag)) {
      const end = rest.findIndex((each) => each.startsWith('-'));
      options.push(word, ...rest.splice(0, end === -1 ? rest.length : end));
    } else options.push(word, ...rest.splice(0, takesNext && (TAKES_PATH.test(flag) || !isTarget) ? 1 : 0));
  }
  return script;
}

const BUILDS = /build|compile|generate|codegen|bundle/;
const ONLY_CHECKS = /lint|prettier|format|types|check|noEmit|audit|install|\b(xo|standard|biome|tsd|echo)\b/;

/** What `npm test` does before the tests that they may depend on: `pretest` less its checks, and any build script. */
export function readBuild(scripts: Record<string, string>, run = 'npm run'): string | undefined {
  const stepsOf = (name: string) => scripts[name]?.split('&&').map((step) => step.trim()) ?? [];
  const scriptOf = (step: string) => {
    const name = /^(?:npm|pnpm|yarn|bun) (?:run(?:-script)? )?(?:-s |--silent )?([\w:.-]+)$/.exec(step)?.[1];
    return name && Object.hasOwn(scripts, name) ? name : undefined;
  };
  const buildsOf = (name: string, depth: number): string[] => [
    ...stepsOf(`pre${name}`).filter((step) => step && !ONLY_CHECKS.test(step)),
    ...stepsOf(name).flatMap((step) => {
      const called = scriptOf(step);
      if (!called || depth === MAX_DEPTH) return [];
      return BUILDS.test(called) && !called.startsWith('test') ? [step] : buildsOf(called, depth + 1);
    }),
  ];
  const steps = buildsOf('test', 0).map((step) => (scriptOf(step) ? `${run} ${scriptOf(step)}` : step));
  return [...new Set(steps)].join(' && ') || undefined;
}

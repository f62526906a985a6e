// From a run that went wrong to its first real error, and to the lines of setup.yaml that might mend it.
import { posix } from 'node:path';
import { wantsNetwork } from '../judge.ts';
import { LOCAL_PORTS_RISK, wantsLocalPorts } from '../local-ports.ts';
import { fileOf, idsWith, OUTSIDE_TESTS, type SuiteRun } from '../outcomes.ts';
import type { SetupFile } from './setup-file.ts';

/** What a repository says of how its tests are run, beyond what is certain enough to write down untried. */
export interface Hints {
  /** Commands that may build what the tests import, the likeliest first. */
  builds: string[];
  /** Those that fill a new database. */
  migrations: string[];
  /** The variables that its workflow sets for the tests. */
  workflowEnv: Record<string, string>;
  /** Those, and the ones in its committed .env files. */
  variables: Record<string, string>;
  /** A committed model for a .env file that git ignores. */
  envExample: string | undefined;
  /** What git ignores in the checkout. A folder ends with a slash. */
  ignored: string[];
  /** The command that installs its packages. */
  install: string;
}

export interface Proposal {
  keys: Partial<SetupFile>;
  /** Why it is for the user to decide. Such a one is never tried unasked. */
  caution?: string;
}

/** A file that fails to load reports one failure for all its tests, so files are counted too. */
export function failingShare(run: SuiteRun): number {
  const [passed, failed] = [idsWith(run, 'passed'), idsWith(run, 'failed')];
  if (passed.length === 0) return 1;
  const working = new Set(passed.map(fileOf));
  const broken = new Set(failed.map(fileOf).filter((file) => !working.has(file) && file !== OUTSIDE_TESTS));
  return Math.max(
    failed.length / (failed.length + passed.length),
    broken.size / (broken.size + working.size),
  );
}

const ERROR_LINE =
  /^\W*(E +)?([\w.]*(Error|Exception|Configured|[a-z]error)( \[\w+\])?:|error\b[: ]|ERROR\b|FATAL\b|ERR_\w+)|(command |: )not found|No such file/;

/** The error that most failures share, with the line after it. */
export function firstError({ details, output }: SuiteRun): string {
  const errorIn = (text: string) => {
    const lines = text.split('\n').filter((line) => line.trim() !== '' && !/planted|^\s*at /.test(line));
    const at = lines.findIndex((line) => ERROR_LINE.test(line));
    return at === -1 ? [] : [lines.slice(at, at + 2).map((line) => line.trim().slice(0, 240))];
  };
  const errors = [...(details?.values() ?? [])].flatMap(errorIn);
  const kindOf = ([line = '']: string[]) => line.slice(0, 40);
  const counts = new Map<string, number>();
  for (const error of errors) counts.set(kindOf(error), (counts.get(kindOf(error)) ?? 0) + 1);
  const [commonest] = errors.sort((a, b) => (counts.get(kindOf(b)) ?? 0) - (counts.get(kindOf(a)) ?? 0));
  return (commonest ?? errorIn(output)[0] ?? output.trim().split('\n').slice(-4)).join('\n');
}

const NOT_LOADED =
  /Cannot find (module|package)|Failed to (resolve|load)|Could not (resolve|locate)|MODULE_NOT_FOUND|No module named|PackageNotFoundError|ImportError|did not initialize yet/i;
const NO_FILE = /ENOENT|No such file|unable to open database file|does not exist/;
const REFUSED =
  /ECONNREFUSED|Connection refused|connect EPERM|connection (to server|failed)|reach database server/i;

/** A trial's workspace is a repository. The grader's copy is none, since few tests need that and it takes time. */
const MAKE_REPOSITORY = '(git rev-parse 2>/dev/null || (git init -q && git add -A && git commit -qm Start))';

export const wantsPackage = ({ output }: SuiteRun) => NOT_LOADED.test(output);
export const wantsService = ({ output }: SuiteRun) => REFUSED.test(output);

/** Changes to the set-up whose lack would explain this run, the likeliest first. */
export function proposalsFor(run: SuiteRun, setup: SetupFile, hints: Hints, platform: string): Proposal[] {
  const { output } = run;
  /** A step in front of the build. */
  const first = (step: string): Proposal[] =>
    setup.build?.includes(step) ? [] : [{ keys: { build: [step, setup.build ?? []].flat().join(' && ') } }];
  const withGit = /not a git repository/.test(output) ? first(MAKE_REPOSITORY) : [];
  if (run.failedStep === 'build') return [...withGit, { keys: { build: undefined } }];
  const mayLackFile = wantsPackage(run) || NO_FILE.test(output);
  const error = firstError(run);
  const named = hints.ignored.filter((path) => {
    const stem = posix.parse(path).name.split('.').find(Boolean) ?? path;
    return (
      mayLackFile && error.split(/[^\w-]/).includes(stem) && !/(^|\/)(node_modules|\.?v?env)\b/.test(path)
    );
  });
  const shared = (path: string): Proposal => ({
    keys: { dependencies: [...setup.dependencies, path.replace(/\/$/, '')] },
    ...(!/(^|\/)_?version\.py$|\.so$/.test(path) && {
      caution: `The model can then read ${path}, so do that only if it holds no secret.`,
    }),
  });
  const ports = { keys: { allow_local_ports: true }, caution: LOCAL_PORTS_RISK };
  const service =
    setup.before_tests || !wantsService(run) ? undefined : serviceFor(output, setup, hints, platform);
  const hasNewVariables = Object.keys(hints.workflowEnv).some((name) => setup.env?.[name] === undefined);
  const copy = hints.envExample && `cp ${hints.envExample} ${posix.join(hints.envExample, '../.env')}`;
  return [
    ...(!setup.allow_local_ports && wantsLocalPorts(run) ? [ports] : []),
    ...(service && platform === 'darwin' && !setup.allow_local_ports
      ? [{ ...ports, keys: { ...service, ...ports.keys } }]
      : service
        ? [{ keys: service }]
        : []),
    ...(mayLackFile && !setup.build ? hints.builds.map((build) => ({ keys: { build } })) : []),
    ...named
      .filter((path) => path.endsWith('/') && NO_FILE.test(error))
      .map((path) => ({ keys: { empty_folders: [...(setup.empty_folders ?? []), path.slice(0, -1)] } })),
    ...named.slice(0, 2).map(shared),
    ...(hasNewVariables ? [{ keys: { env: { ...hints.workflowEnv, ...setup.env } } }] : []),
    ...(copy && /\b[A-Z]{2,}_[A-Z_]{2,}\b|environment var/.test(error) ? first(copy) : []),
    ...withGit,
  ];
}

const POSTGRES = /postgres|psycopg|asyncpg|\b5432\b/i;
const SERVICES = [
  {
    sign: POSTGRES,
    prefix: 'POSTGRES(QL)?|PG|DB|DATABASE',
    scheme: 'postgres',
    port: '5432',
  },
  { sign: /redis|\b6379\b/i, prefix: 'REDIS', scheme: 'redis', port: '6379' },
];

/** Starts each service that the tests were refused by, and points the project's own variables at it. */
function serviceFor(output: string, setup: SetupFile, hints: Hints, platform: string) {
  if (platform === 'darwin' && POSTGRES.test(output)) return undefined;
  const variables = Object.entries(hints.variables);
  const env = { ...setup.env };
  const steps: string[] = [];
  for (const { prefix, scheme, port: usual } of SERVICES.filter(({ sign }) => sign.test(output))) {
    const called = (end: string) =>
      variables.filter(([name]) => new RegExp(`(^|_)(${prefix})_?(${end})$`).test(name));
    const urls = variables.flatMap(([name, value]) => {
      const filled = value.replace(/\$\{?(\w+)\}?/g, (_, other: string) => hints.variables[other] ?? '');
      return value.startsWith(scheme) && value.includes('://') && URL.canParse(filled)
        ? [[name, new URL(filled)] as const]
        : [];
    });
    // On Linux the sandbox has a loopback of its own, so a port that cannot be changed will do.
    const isFixed = urls.length + called('PORT').length === 0;
    if (isFixed && platform === 'darwin') continue;
    const port = isFixed ? usual : steps.length === 0 ? '$TEST_PORT' : '$TEST_PORT_2';
    for (const [name, { protocol, username, password, pathname }] of urls)
      env[name] =
        `${protocol}//${username}${password && `:${password}`}${(username || password) && '@'}127.0.0.1:${port}${pathname}`;
    for (const [name] of called('PORT')) env[name] = port;
    for (const [name] of called('HOST|SERVER')) env[name] = '127.0.0.1';
    const plain = (names: string[]) => [...new Set(names)].filter((name) => /^\w[\w-]*$/.test(name));
    const valuesOf = (end: string) => called(end).map(([, value]) => value);
    const [user = 'postgres'] = plain([...urls.map(([, url]) => url.username), ...valuesOf('USER(NAME)?')]);
    const databases = plain([
      ...urls.map(([, url]) => url.pathname.slice(1)),
      ...valuesOf('DB|NAME|DATABASE'),
    ]);
    steps.push(
      ...(scheme === 'redis'
        ? [`redis-server --port ${port} --bind 127.0.0.1 --dir $HOME --daemonize yes`]
        : [['start-postgres', port, user, ...databases].join(' '), ...hints.migrations]),
    );
  }
  if (steps.length === 0) return undefined;
  return { before_tests: steps.join(' && '), ...(Object.keys(env).length > 0 && { env }) };
}

/** What to do about a run that no line of the set-up is known to mend. */
export function adviceFor(run: SuiteRun, { install }: Hints, file: string, platform: string): string {
  const error = firstError(run);
  const program = /([\w.-]+): (command )?not found/.exec(error)?.[1];
  if (program === 'initdb') return 'Install the PostgreSQL server, and put `initdb` on PATH.';
  if (program) return `Install ${program}, as \`${install}\` may do.`;
  if (
    platform === 'darwin' &&
    POSTGRES.test(run.output) &&
    (wantsService(run) || run.failedStep === 'before_tests')
  )
    return `The sandbox of macOS refuses the shared memory that PostgreSQL needs. Make these tasks on Linux, or leave those tests out under "tests" in ${file}.`;
  if (/listen EPERM.*\.pipe/.test(run.output))
    return `The sandbox refuses the socket that \`tsx\` opens. Call \`node --import tsx\` in its place, in ${file}.`;
  if (run.failedStep) return `Correct "${run.failedStep}" in ${file}. It runs with no network.`;
  if (wantsPackage(run))
    return `Run \`${install}\`. If what is missing is built, give the command that builds it as "build" in ${file}.`;
  if (wantsService(run))
    return `Give the command that starts that service as "before_tests" in ${file}, on the port $TEST_PORT.`;
  if (wantsNetwork(run))
    return `The sandbox has no network, so leave the files that need it out under "tests" in ${file}.`;
  if (NO_FILE.test(error))
    return `In ${file}, name an ignored folder that they write to under "empty_folders", or an ignored file that they read under "dependencies".`;
  return `If they fail in your checkout too, mend them and commit. Otherwise set what they lack under "env" in ${file}, or leave their files out under "tests".`;
}

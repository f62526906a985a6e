// Reads how a GitHub workflow runs a project's tests, which is the one written account that is known to work.
import { posix } from 'node:path';
import * as z from 'zod';

/** One line of a step, and the folder that it runs in. */
export interface Line {
  command: string;
  folder: string;
}

export interface TestJob {
  before: Line[];
  test: Line;
  env: Record<string, string>;
  /** The variables of its services, such as POSTGRES_DB. */
  serviceEnv: Record<string, string>;
}

/** Less those whose values only GitHub knows. */
const Variables = z
  .record(z.string(), z.coerce.string())
  .catch({})
  .transform((env) =>
    Object.fromEntries(
      Object.entries(env).filter(([name, value]) => /^[A-Za-z_]\w*$/.test(name) && !value.includes('${{')),
    ),
  );
const InFolder = z.object({ 'working-directory': z.string().optional() });
const Job = z.object({
  env: Variables,
  defaults: z.object({ run: InFolder }).optional().catch(undefined),
  services: z.record(z.string(), z.object({ env: Variables })).catch({}),
  steps: z.array(InFolder.extend({ run: z.coerce.string().default(''), env: Variables })).catch([]),
});
const Workflow = z.object({ env: Variables, jobs: z.record(z.string(), Job).catch({}) });

const RUNS_TESTS =
  /\b(pytest|vitest|jest|mocha|manage\.py test|tox|(bun|make|just|poe|npm|pnpm|yarn)( run)? test|tests?[\w-]*\.sh)\b/;
const IS_OTHER_WORK = /e2e|playwright|cypress|\b(install|add|echo)\b/i;

/** The jobs of a parsed workflow that run tests, each up to its first line that does. */
export function testJobsOf(data: object): TestJob[] {
  const workflow = Workflow.parse(data);
  return Object.values(workflow.jobs).flatMap((job) => {
    const lines = job.steps.flatMap((step) => {
      const folder = posix.join(
        step['working-directory'] ?? job.defaults?.run['working-directory'] ?? '',
        '.',
      );
      const commands = step.run.replace(/\\\n\s*/g, '').split('\n');
      return commands.map((command) => ({
        command: command.trim(),
        folder: folder.replace(/\/$/, ''),
        env: step.env,
      }));
    });
    const at = lines.findIndex(({ command }) => RUNS_TESTS.test(command) && !IS_OTHER_WORK.test(command));
    const test = lines[at];
    if (!test) return [];
    const settings = /--(?:settings|ds)[= ]([\w.]+)/.exec(test.command)?.[1];
    return {
      before: lines.slice(0, at).filter(({ command }) => command && !/^#|\$\{\{/.test(command)),
      test,
      env: {
        ...workflow.env,
        ...job.env,
        ...test.env,
        ...(settings && { DJANGO_SETTINGS_MODULE: settings }),
      },
      serviceEnv: Object.fromEntries(Object.values(job.services).flatMap(({ env }) => Object.entries(env))),
    };
  });
}

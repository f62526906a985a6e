import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import * as z from 'zod';
import { EXIT, InputError } from '../../../core/errors.ts';
import { runAtTerminal } from '../../../host/system/sandbox/command.ts';
import { resolveCommit } from '../../../host/system/git.ts';
import { openSandbox, withScratch } from '../../../host/system/sandbox/folders.ts';
import { sandboxEnvironment } from '../../../host/tasks/build.ts';
import { projectTree } from '../../../host/tasks/commit-tree.ts';
import { isTaskFolder, readDefinition } from '../../../host/tasks/definition.ts';
import { openProject } from '../../../host/tasks/making/project.ts';
import { gatherMaterials } from '../../../host/tasks/materials.ts';
import { checkCommand } from '../../../host/tasks/suite.ts';
import { createWorkspace } from '../../../host/tasks/workspace.ts';
import { action, type Invocation } from '../../action.ts';
import { note } from '../../terminal/output.ts';
import { interruption } from '../../terminal/prompts.ts';

export function declareShell(tasks: Command): void {
  tasks
    .command('shell')
    .description('open a shell in the sandbox that the tests run in')
    .argument('[what]', "a task's name, for its start, or a commit (default: the newest)")
    .option('--run <command>', 'run this there, and exit with its status')
    .action(action(openShell));
}

const Options = z.object({ run: z.string().optional() });

async function openShell({ projectDir, args: [what = 'HEAD'], options }: Invocation): Promise<number> {
  const { run } = Options.parse(options);
  const { setup, tree } = await startNamed(what, projectDir);
  const sandbox = await openSandbox(projectDir);
  return withScratch(sandbox, async (scratch) => {
    const { dir, home = dir, env, ...access } = await createWorkspace(setup, tree, sandbox, scratch);
    const temporary = join(scratch, 'tmp');
    mkdirSync(temporary);
    if (!run)
      note(
        `This is a copy, and is removed when you type \`exit\`. The tests run with:\n    ${checkCommand({ ...setup, tests: [] })}`,
      );
    const status = await runAtTerminal(run ?? "PS1='sandbox$ ' exec sh -i +m", sandbox, {
      ...access,
      cwd: dir,
      env: sandboxEnvironment(env, home, temporary),
      writable: [dir, home, temporary],
      signal: interruption(),
    });
    return status ?? EXIT.interrupted;
  });
}

async function startNamed(what: string, projectDir: string) {
  const folder = join(projectDir, 'tasks', what.replace(/^tasks\//, ''));
  const definition = isTaskFolder(folder) ? await readDefinition(folder) : undefined;
  if (definition?.spec)
    return { setup: definition.spec, tree: (await gatherMaterials(definition, projectDir)).start };
  const { repository, setup, testPatterns } = await openProject(projectDir, {});
  const commit = await resolveCommit(repository, what);
  if (!commit) {
    throw new InputError({
      problem: `"${what}" is neither a task nor a commit.`,
      remedy: 'Give a name that `calibrate tasks list` shows, or the id of a commit.',
    });
  }
  const { directory } = repository;
  return {
    setup: { ...setup, commit, directory, suite: testPatterns },
    tree: await projectTree(repository, commit),
  };
}

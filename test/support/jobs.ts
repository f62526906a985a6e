import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { vi } from 'vitest';
import type { Agent, Expected, Job } from '../../agents/agent.ts';
import { AGENTS } from '../../core/experiment/agents.ts';
import { plainArm } from '../../core/experiment/arm.ts';
import { defaultLimits, Limits } from '../../core/experiment/limits.ts';
import { makeScratchFolder, openSandbox } from '../../host/system/sandbox/folders.ts';
import { makeFolder, writeFiles } from './folders.ts';
import type { User } from './user.ts';

/** Makes this process the user's, so that an agent can be called directly. */
export function becomeUser({ env }: Pick<User, 'env'>): void {
  for (const name of ['HOME', 'PATH']) vi.stubEnv(name, env[name]);
}

export interface JobOptions extends Partial<Omit<Job, 'limits' | 'expected'>> {
  limits?: Partial<Limits>;
  expected?: Partial<Expected>;
  files?: Record<string, string>;
  /** A folder of the workspace to put on the PATH of the model's commands. */
  bin?: string;
}

/** Runs one session of an agent at medium effort, in a new workspace. */
export async function launch(
  agent: Agent,
  projectDir: string,
  { limits, expected, files, bin, ...more }: JobOptions = {},
) {
  const client = more.client ?? (await agent.executables.locate());
  const setting = { model: AGENTS[agent.name].defaultModel, effort: 'medium' as const };
  const arm = agent.readArm({ name: 'arm', ...plainArm(setting.model), ...setting }, projectDir);
  const sandbox = await openSandbox(projectDir);
  const scratch = makeScratchFolder(sandbox);
  const dir = writeFiles(join(scratch, 'work'), { 'a.txt': 'broken', 'check.txt': 'intact', ...files });
  const job: Job = {
    client,
    arm,
    expected: {
      arm: arm.name,
      ...setting,
      version: client.version,
      rehearsal: Boolean(more.script),
      ...expected,
    },
    payment: {},
    creditsEnabled: false,
    sandbox,
    scratch,
    workspace: {
      dir,
      hash: '',
      env: bin ? { PATH: `${join(dir, bin)}:${sandbox.path}` } : {},
      readable: [],
      hidden: [],
      readOnly: [join(dir, 'check.txt')],
    },
    messages: ['Mend it.'],
    limits: { ...defaultLimits('study'), ...limits },
    budgetUsd: undefined,
    script: null,
    outputPrefix: join(makeFolder(), 'trial'),
    onStart() {},
    onTurn() {},
    onCutoff() {},
    onOverage() {},
    signal: undefined,
    ...more,
  };
  const ended = await agent.launch(job);
  return { ...ended, job, read: (file: string) => readFileSync(join(dir, file), 'utf8') };
}

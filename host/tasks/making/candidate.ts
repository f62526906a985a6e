import { join } from 'node:path';
import { Document } from 'yaml';
import type { TaskSpecInput } from '../../../core/tasks/task-file.ts';
import { writeAtomic } from '../../system/files.ts';
import { TASK_FILE } from '../definition.ts';
import type { Project } from './project.ts';

export const PATCH_FILE = 'break.patch';
/** For a grader, whose machine may be much slower or busier than the one that made the task. */
const TIMEOUT_SECONDS = 300;

/** A break that may become a task. */
export interface Candidate {
  name: string;
  /** For the comment at the top of its task.yaml. */
  origin: string;
  commit: string;
  tests: string[];
  editable: string[];
  breaks: { file: string; from: string; to: string }[] | { patch: string };
}

/** What running the tests showed. */
export interface Measured {
  prompt: string;
  fails: string[];
  ignore: string[];
}

export function writeCandidate(
  dir: string,
  candidate: Candidate,
  measured: Measured,
  project: Project,
): void {
  const { origin, commit, tests, editable, breaks } = candidate;
  const { prompt, fails, ignore } = measured;
  const { runner, command, dependencies, allow_local_ports } = project.setup;
  const { directory } = project.repository;
  const changes = Array.isArray(breaks) ? breaks : [{ patch: PATCH_FILE }];
  const spec: TaskSpecInput = {
    format: 1,
    prompt,
    commit,
    ...(directory !== '.' && { directory }),
    runner,
    ...(command && { command }),
    ...(dependencies.length > 0 && { dependencies }),
    ...(allow_local_ports && { allow_local_ports }),
    timeout_seconds: TIMEOUT_SECONDS,
    tests,
    ...(ignore.length > 0 && { ignore }),
    editable,
    // Faults can mask one another, so the tests are named for all of them together.
    breaks: changes.map((change, index) => (index === changes.length - 1 ? { ...change, fails } : change)),
  };
  const document = new Document(spec);
  document.commentBefore = ` ${origin}`;
  writeAtomic(join(dir, TASK_FILE), document.toString({ lineWidth: 0 }));
  if (!Array.isArray(breaks)) writeAtomic(join(dir, PATCH_FILE), breaks.patch);
}

import { join } from 'node:path';
import { Document } from 'yaml';
import type { HeldBack } from '../../../core/tasks/making/held-back.ts';
import type { ChangedFile } from '../../../core/tasks/making/outline.ts';
import type { Request } from '../../../core/tasks/making/request.ts';
import { runnerKeysOf, type TaskSpecInput } from '../../../core/tasks/task-file.ts';
import { unifiedDiff } from '../../../core/tasks/unified-diff.ts';
import { writeAtomic } from '../../system/files.ts';
import { TASK_FILE } from '../definition.ts';
import type { Project } from './project.ts';

const PATCH_FILE = 'start.patch';
/** For a grader, whose machine may be much slower or busier than the one that made the task. */
const TIMEOUT_SECONDS = 300;

/** A commit or a fault that may become a task. Most of its keys are those of task.yaml. */
export interface Candidate {
  name: string;
  /** For the comment at the top of its task.yaml. */
  origin: string;
  subject: string;
  size: { files: number; lines: number };
  commit: string;
  parent?: string;
  configuration?: TaskSpecInput['configuration'];
  /** In place of the project's. */
  build?: string;
  tests: string[];
  revert: string[];
  hidden: string[];
  breaks: { file: string; from: string; to: string }[];
  /** A diff from the clean tree to the start, for a commit that is undone on a later tree than its own. */
  patch?: string;
  /** With the names and literals that the hidden tests need. Without a request, the prompt lists failing tests. */
  request?: Request & { given: string[] };
  /** The same with a list of failing tests, for when the request proves to say too little. */
  unasked?: Candidate;
  /** Why what the user typed for it, or a model wrote, is not its prompt. */
  whyNotAsked?: string;
  /** Gives the same with a request that a model wrote, unless that is unfit. Absent if no request could be fair. */
  withRequest?: (text: string) => Candidate | undefined;
  /** Chooses the failing tests to leave out of such a list. Absent for a language whose tests cannot be told apart. */
  holdBack?: ((failing: string[]) => HeldBack[] | Promise<HeldBack[]>) | undefined;
  /** What a commit changed, by which its tests are matched with its request. */
  changes?: { sources: ChangedFile[]; tests: ChangedFile[] };
}

/** What running the tests showed. */
export interface Measured {
  prompt: string;
  fails: string[];
  ignore: string[];
  heldBack: HeldBack[];
  isSuiteSlow: boolean;
}

export function writeCandidate(
  dir: string,
  candidate: Candidate,
  measured: Measured,
  project: Project,
): void {
  const { origin, subject, size, commit, parent, configuration, tests, revert, request } = candidate;
  const { prompt, fails, ignore, heldBack, isSuiteSlow } = measured;
  const { directory } = project.repository;
  const hidden = [...candidate.hidden, ...heldBack.map(({ file }) => file.path)];
  const taken = heldBack.map(({ file, shownText }) => unifiedDiff(file.path, file.text, shownText));
  const patch = [candidate.patch, ...taken].join('');
  const breaks = [...candidate.breaks, ...(patch ? [{ patch: PATCH_FILE }] : [])];
  const spec: TaskSpecInput = {
    format: 2,
    subject,
    prompt_kind: request?.kind ?? 'failing-tests',
    size,
    prompt,
    commit,
    ...(parent && { parent }),
    ...(configuration && { configuration }),
    ...(directory !== '.' && { directory }),
    ...runnerKeysOf({ ...project.setup, build: candidate.build ?? project.setup.build }),
    timeout_seconds: TIMEOUT_SECONDS,
    suite: project.testPatterns,
    ...(isSuiteSlow && { other_tests: 'related' }),
    tests,
    ...(revert.length > 0 && { revert }),
    ...(hidden.length > 0 && { hidden }),
    ...(breaks.length > 0 && { breaks }),
    fails,
    ...(ignore.length > 0 && { ignore }),
  };
  const document = new Document(spec, { aliasDuplicateObjects: false });
  document.commentBefore = ` ${origin}`;
  const mode = request?.kind === 'session' ? 0o600 : undefined;
  writeAtomic(join(dir, TASK_FILE), document.toString({ lineWidth: 0 }), mode);
  if (patch) writeAtomic(join(dir, PATCH_FILE), patch, mode);
}

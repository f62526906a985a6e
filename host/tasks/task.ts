import type { Cause } from '../../core/errors.ts';
import type { PlannedTask } from '../../core/experiment/plan.ts';
import type { Grade, Repair } from '../../core/run/trial.ts';
import type { Workspace } from '../system/sandbox/folders.ts';

/** A task as its author keeps it. */
export interface Task extends PlannedTask {
  dir: string;
  /** The first message of a trial. Empty for an ungraded task. */
  prompt: string;
}

export interface TaskProof {
  /** The whole-tree hash of the broken start. */
  workspaceHash: string;
  /** The named tests that the broken start was seen to fail. */
  failing: string[];
}

export interface FailedTest {
  test: string;
  output: string;
}

/** A run's own snapshot of a task. It needs nothing more from the task's folder. */
export interface FrozenTask extends Task {
  /** Why no trial of it is worth paying for on this machine. */
  obstacle: Cause | undefined;
  /** Throws an InputError unless the control passes and the break fails exactly the named tests. Proved once. */
  prove(signal?: AbortSignal): Promise<TaskProof>;
  /** Fills `scratch`, an empty folder that the caller removes. The workspace may be a folder inside it. */
  createWorkspace(scratch: string): Promise<Workspace>;
  /** Copies what grading needs into `editsDir`, and returns the diff. `workspaceDir` is not trusted. */
  captureEdits(workspaceDir: string, editsDir: string): Promise<string>;
  /** Throws if the sandbox or an interpreter is at fault, so that this is never held against an arm. */
  grade(editsDir: string, signal?: AbortSignal): Promise<Grade & { failedTests: FailedTest[] }>;
  referenceRepair(): Repair;
  /** A hash of the interpreter, the installed dependencies and the grader's version. */
  dependenciesKey(): Promise<string>;
}

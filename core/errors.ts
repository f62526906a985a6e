/** What went wrong and what to do about it, each a full sentence. */
export interface Cause {
  problem: string;
  remedy: string;
}

export const EXIT = { ok: 0, failed: 1, usage: 2, noValidEvidence: 3, interrupted: 130 } as const;

/** A failure that the user can act on. It is shown without a stack trace. */
export class ExplainedError extends Error {
  readonly exitCode: number = EXIT.failed;
  readonly causes: Cause[];

  constructor(...causes: Cause[]) {
    super(causes.map(describeCause).join('\n'));
    this.causes = causes;
  }
}

/** Wrong usage, or a file that cannot be used as it stands. */
export class InputError extends ExplainedError {
  override readonly exitCode = EXIT.usage;
}

export function describeCause({ problem, remedy }: Cause): string {
  return `${problem}${problem.endsWith('\n') ? '' : ' '}${remedy}`;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as `ENOENT`. */
export function errorCode(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error ? String(error.code) : undefined;
}

const SYSTEM_FAULTS: Record<string, Cause> = {
  ENOSPC: {
    problem: 'The disk is full',
    remedy: 'Free some space and repeat the command. Earlier evidence is whole.',
  },
  EDQUOT: {
    problem: 'The disk quota is used up',
    remedy: 'Free some space and repeat the command. Earlier evidence is whole.',
  },
  EACCES: { problem: 'Permission was refused', remedy: 'Check the owner and mode of that path.' },
  EPERM: { problem: 'Permission was refused', remedy: 'Check the owner and mode of that path.' },
  EROFS: { problem: 'The disk is read-only', remedy: 'Work in a folder that can be written.' },
  ENOENT: { problem: 'A file is missing', remedy: 'Put it back, or check the path.' },
};

/** Any error, in the form that a user is shown. */
export function explain(error: unknown): ExplainedError {
  if (error instanceof ExplainedError) return error;
  const { problem, remedy } = SYSTEM_FAULTS[errorCode(error) ?? ''] ?? {
    problem: 'Something unexpected failed',
    remedy: 'Run `calibrate doctor`; with CALIBRATE_DEBUG=1 the command prints where it failed.',
  };
  return new ExplainedError({ problem: `${problem} (${messageOf(error)}).`, remedy });
}

export function distinctCauses(causes: Cause[]): Cause[] {
  return [...new Map(causes.map((cause) => [describeCause(cause), cause])).values()];
}

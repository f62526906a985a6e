import * as z from 'zod';

/** Safe in a file name, a workflow id and a search query. It cannot spell a path or a command. */
export const Name = z
  .string()
  .regex(
    /^[\p{L}\p{N}][\p{L}\p{N}_.-]{0,63}$/u,
    'Use up to 64 letters, digits, dots, dashes and underscores',
  );

export const RunId = z.string().regex(/^[a-z0-9][a-z0-9-]{0,99}$/);
export const Sha256 = z.string().regex(/^[0-9a-f]{64}$/);

/** Any text as a lower-case ASCII name. */
export function slug(text: string, fallback: string): string {
  const plain = text.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase();
  return (
    plain
      .replace(/[^a-z0-9]+/g, '-')
      .slice(0, 40)
      .replace(/^-|-$/g, '') || fallback
  );
}

export const runQueue = (runId: string) => `run-${runId}`;
export const sharedWorkflowId = (experiment: string, rehearsal: boolean) =>
  `shared:${rehearsal ? 'rehearsal:' : ''}${experiment}`;
export const machineQueue = (machine: string) => `machine-${machine}`;
export const runWorkflowId = (machine: string, runId: string) => `${machine}:${runId}`;

import { execa } from 'execa';
import { removeUntrusted } from '../sandbox/scratch.ts';

/** Something that the product has left on this machine. */
export interface Leftover {
  kind: 'cache' | 'client' | 'workspace' | 'tools' | 'schedule' | 'service' | 'evidence';
  name: string;
  bytes: number | null;
  /** Why it has to stay, if it has to. */
  keptBecause: string | undefined;
  remove(): Promise<unknown>;
}

export async function folderLeftover(
  kind: Leftover['kind'],
  path: string,
  keptBecause?: string,
): Promise<Leftover> {
  const { stdout } = await execa('du', ['-sk', path], { reject: false });
  const bytes = (Number.parseInt(stdout) || 0) * 1024;
  return { kind, name: path, bytes, keptBecause, remove: () => removeUntrusted(path) };
}

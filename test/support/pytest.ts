import { join } from 'node:path';
import { execaSync } from 'execa';
import { inject } from 'vitest';
import { writeFiles } from './folders.ts';

/** Gives a project a .venv that has pytest, with no download. Returns its site-packages. */
export function addPytestEnvironment(project: string): string {
  const { python, libraries } = inject('pytest');
  execaSync(python, ['-m', 'venv', '--without-pip', '.venv'], { cwd: project });
  const script = 'import sysconfig; print(sysconfig.get_path("purelib"))';
  const { stdout } = execaSync(join(project, '.venv/bin/python'), ['-c', script]);
  return writeFiles(stdout, { 'pytest.pth': libraries });
}

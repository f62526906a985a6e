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
  // The plugins that this machine happens to have would take longer to load than pytest does.
  const noPlugins = 'import os; os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"';
  return writeFiles(stdout, { 'pytest.pth': `${libraries}\n${noPlugins}` });
}

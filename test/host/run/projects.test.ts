import { join } from 'node:path';
import { expect, test } from 'vitest';
import { rememberProject, visibleProjects } from '../../../host/run/projects.ts';
import { makeFolder } from '../../support/folders.ts';

test('a project that is gone or cannot be read is not among the visible ones', () => {
  const folder = makeFolder({ 'no-folder': '' });
  for (const dir of [folder, join(folder, 'gone'), join(folder, 'no-folder')]) rememberProject(dir);
  expect(visibleProjects()).toEqual([folder]);
});

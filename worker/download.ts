import { mkdirSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { listFolder } from '../host/system/files.ts';
import { installRuntime } from './runtime.ts';

const VERSION = 'v1.7.0';

/** The SDK downloads the server only by starting it, so it is started once and its file is kept. */
export async function downloadTemporal(destination: string): Promise<void> {
  const downloadDir = dirname(destination);
  mkdirSync(downloadDir, { recursive: true });
  installRuntime();
  const environment = await TestWorkflowEnvironment.createLocal({
    server: { executable: { type: 'cached-download', version: VERSION, downloadDir }, startupTimeout: '10m' },
  });
  await environment.teardown();
  const file = listFolder(downloadDir).find((name) => name.startsWith('temporal'));
  renameSync(join(downloadDir, file ?? 'temporal'), destination);
}

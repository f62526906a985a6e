// The SDK starts its thread for workflows only once it has loaded and connected. In the bundle it asks here instead.
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { PACKAGE_DIR } from '../host/system/paths.ts';

const newThread = () => new Worker(join(PACKAGE_DIR, 'dist', 'workflow-thread.js'));

let spare: Worker | undefined;

/** Lets the next worker's thread load while the SDK and the server do. If none takes it, it keeps no process alive. */
export function startThreadEarly(): void {
  spare ??= newThread();
  spare.unref();
}

export function takeThread(): Worker {
  const thread = spare ?? newThread();
  spare = undefined;
  thread.ref();
  return thread;
}

import { createHmac } from 'node:crypto';
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { TestCase } from '../../../core/tasks/outcomes.ts';
import { shellQuote } from '../../../core/text.ts';
import { FIXTURES_DIR } from '../../system/paths.ts';
import type { Job } from './runner.ts';

/** Copies one of our scripts to where the sandbox can read it, and gives its path there. */
export function installDriver({ driverDir }: Job, name: string): string {
  copyFileSync(join(FIXTURES_DIR, 'drivers', name), join(driverDir, name));
  return join(driverDir, name);
}

export function pythonDriverCommand(job: Job, name: string): string {
  installDriver(job, 'driver_support.py');
  const args = words([installDriver(job, name), job.reportFile, job.plant, ...job.tests]);
  return `TREE_PYTHONPATH="$PYTHONPATH" PYTHONPATH= "$BENCHMARK_PYTHON" ${args}`;
}

/** Reads what our drivers write: a keyed hash of the cases, a line break, and the cases as JSON. */
export function parseSealed(report: string, { key }: Job): TestCase[] {
  const [seal, body = ''] = report.split('\n');
  if (seal !== createHmac('sha256', key).update(body).digest('hex')) throw new Error('The seal is broken');
  return z.array(TestCase).parse(JSON.parse(body));
}

export function words(list: string[]): string {
  return list.map(shellQuote).join(' ');
}

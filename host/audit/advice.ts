import { join } from 'node:path';
import which from 'which';
import * as z from 'zod';
import { advise } from '../../core/audit/advice/index.ts';
import type { Period } from '../../core/audit/days.ts';
import { projectSaving } from '../../core/audit/projection.ts';
import type { MachineAudit } from '../../core/audit/report/machine.ts';
import { openYaml } from '../../core/input/yaml-file.ts';
import { shellQuote } from '../../core/text.ts';
import { readUserText } from '../files.ts';
import { FIXTURES_DIR, PACKAGE_DIR } from '../paths.ts';
import { machineName } from '../projects.ts';
import { auditMachine } from './audit.ts';
import { standingStudies } from './studies.ts';

/** This machine's audit, with what to do about it. */
export async function auditWithAdvice(projectDir: string, period: Period): Promise<MachineAudit> {
  const audit = await auditMachine(projectDir, period);
  const studies = standingStudies(projectDir, audit.problems);
  return {
    machine: machineName(),
    verified: true,
    ...audit,
    advice: advise(audit, { studies, suite: builtInSuite(), launcher: launcher() }),
    projections: studies.flatMap((study) => projectSaving(study, audit) ?? []),
  };
}

function builtInSuite(): string[] {
  const file = join(FIXTURES_DIR, 'experiments', 'study.yaml');
  return openYaml(readUserText(file), file).read(z.object({ tasks: z.array(z.string()) })).tasks;
}

/** A hook has the user's everyday PATH, without the folders that npm adds for one command. */
function launcher(): string {
  const installed = which.sync('calibrate', { nothrow: true });
  if (installed && !installed.includes('node_modules')) return 'calibrate';
  return `node ${shellQuote(join(PACKAGE_DIR, 'bin', 'calibrate.js'))}`;
}

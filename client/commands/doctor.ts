import * as z from 'zod';
import { EXIT, explain, type Cause } from '../../core/errors.ts';
import { examineMachine } from '../../host/access/examine.ts';
import { DEFAULT_EXPERIMENT, loadExperiment } from '../../host/experiments.ts';
import { probeGraderSandbox } from '../../host/sandbox/probe.ts';
import { openSite } from '../../host/site.ts';
import { withTemporal } from '../../worker/temporal.ts';
import type { Invocation } from '../action.ts';
import { listChecks, printChecks } from '../checks.ts';
import { print, printJson } from '../output.ts';

const Options = z.object({ json: z.boolean().default(false) });

export default async function doctor({ projectDir, args, options }: Invocation): Promise<number> {
  const { experiment, tasks } = await loadExperiment(projectDir, args[0] ?? DEFAULT_EXPERIMENT);
  const arms = [experiment.baseline, ...experiment.candidates];
  const { checks, client } = await examineMachine({
    projectDir,
    arms,
    tasks,
    rehearsal: false,
    creditsEnabled: false,
  });
  const faultsOf = (work: Promise<Cause[]>) => work.catch((error: unknown) => explain(error).causes);
  checks.set("Grader's sandbox", await faultsOf(openSite(projectDir).then(probeGraderSandbox)));
  checks.set('Temporal server', await faultsOf(withTemporal(async () => [])));

  const results = listChecks(checks);
  const ok = results.every((check) => check.ok);
  if (Options.parse(options).json)
    printJson({ ok, client_version: client?.version ?? null, checks: results });
  else {
    printChecks(
      results.map((check) =>
        check.name === 'Client' && client ? { ...check, name: `Client ${client.version}` } : check,
      ),
    );
    print(
      ok
        ? 'This machine is ready. No model call was made.'
        : 'Mend the above and run `calibrate doctor` again. No model call was made.',
    );
  }
  return ok ? EXIT.ok : EXIT.failed;
}

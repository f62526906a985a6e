import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { homedir, hostname, release, userInfo } from 'node:os';
import * as z from 'zod';
import { anonymous, type Identity } from '../../core/anonymous.ts';
import { EXIT, explain, type Cause } from '../../core/errors.ts';
import { examineMachine } from '../../host/access/examine.ts';
import { tokenPath } from '../../host/claude/environment.ts';
import { DEFAULT_EXPERIMENT, loadExperiment } from '../../host/experiments.ts';
import { ALLOW_NOTIFICATIONS } from '../../host/notify.ts';
import { probeGraderSandbox } from '../../host/sandbox/probe.ts';
import { openSite } from '../../host/site.ts';
import manifest from '../../package.json' with { type: 'json' };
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
  const notes = process.platform === 'darwin' ? [ALLOW_NOTIFICATIONS] : [];
  if (Options.parse(options).json) {
    const identity = identityOf(projectDir);
    const conceal = ({ problem, remedy }: Cause) => ({
      problem: anonymous(problem, identity),
      remedy: anonymous(remedy, identity),
    });
    printJson({
      ok,
      version: manifest.version,
      client_version: client?.version ?? null,
      node_version: process.versions.node,
      platform: `${process.platform}-${process.arch} ${release()}`,
      checks: results.map((check) => ({ ...check, causes: check.causes.map(conceal) })),
      notes,
    });
  } else {
    printChecks(
      results.map((check) =>
        check.name === 'Client' && client ? { ...check, name: `Client ${client.version}` } : check,
      ),
    );
    for (const note of notes) print(`note  ${note}`);
    print(
      ok
        ? 'This machine is ready. No model call was made.'
        : 'Mend the above and run `calibrate doctor` again. No model call was made.',
    );
  }
  return ok ? EXIT.ok : EXIT.failed;
}

function identityOf(projectDir: string): Identity {
  const identity: Identity = new Map([
    [userInfo().username, '(user)'],
    [hostname(), '(machine)'],
  ]);
  const folders = [
    [projectDir, '(project)'],
    [homedir(), '~'],
  ] as const;
  for (const [path, name] of folders)
    identity.set(path, name).set(existsSync(path) ? realpathSync(path) : path, name);
  for (const [name, value = ''] of Object.entries(process.env)) {
    if (/KEY|TOKEN|SECRET|PASSWORD/.test(name) && value.length >= 8) identity.set(value, '(a secret)');
    if (name === 'TEMPORAL_ADDRESS') identity.set(value.trim(), '(server)');
  }
  if (existsSync(tokenPath())) identity.set(readFileSync(tokenPath(), 'utf8').trim(), '(a secret)');
  return identity;
}

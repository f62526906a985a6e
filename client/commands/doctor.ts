import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { homedir, hostname, release, userInfo } from 'node:os';
import type { Command } from 'commander';
import * as z from 'zod';
import { loadAgents } from '../../agents/index.ts';
import { anonymous, type Identity } from '../../core/anonymous.ts';
import { EXIT, explain, type Cause } from '../../core/errors.ts';
import { ALLOW_NOTIFICATIONS } from '../../host/machine/notify.ts';
import { examineMachine } from '../../host/run/examine.ts';
import { DEFAULT_EXPERIMENT, loadExperiment } from '../../host/run/experiments.ts';
import { apiKeyPath } from '../../host/system/api-key.ts';
import { openSandbox } from '../../host/system/sandbox/folders.ts';
import { probeGraderSandbox } from '../../host/system/sandbox/proof.ts';
import manifest from '../../package.json' with { type: 'json' };
import { withTemporal } from '../../worker/temporal.ts';
import { action, type Invocation } from '../action.ts';
import { EXPERIMENT, JSON_FLAG } from '../flags.ts';
import { listChecks, print, printChecks, printJson } from '../terminal/output.ts';

export function declare(command: Command): void {
  command
    .argument(...EXPERIMENT)
    .option(
      '--metered',
      'check the route of `run --metered` in place of the subscription; the key is not used',
    )
    .option(...JSON_FLAG)
    .action(action(doctor));
}

const Options = z.object({ json: z.boolean().default(false), metered: z.boolean().default(false) });

async function doctor({ projectDir, args, options, isStep }: Invocation): Promise<number> {
  const { json, metered } = Options.parse(options);
  const loaded = await loadExperiment(projectDir, args[0] ?? DEFAULT_EXPERIMENT, { mayLackTasks: true });
  const asked = { projectDir, loaded, rehearsal: false, metered, creditsEnabled: false };
  const {
    checks: { byName: checks },
    client,
  } = await examineMachine(await loadAgents(), asked);
  const faultsOf = (work: Promise<Cause[]>) => work.catch((error: unknown) => explain(error).causes);
  checks.set("Grader's sandbox", await faultsOf(openSandbox(projectDir).then(probeGraderSandbox)));
  checks.set('Temporal server', await faultsOf(withTemporal(async () => [])));

  const results = listChecks(checks);
  const ok = results.every((check) => check.ok);
  const notes = process.platform === 'darwin' ? [ALLOW_NOTIFICATIONS] : [];
  if (json) {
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
  } else if (!(ok && isStep)) {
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
  if (existsSync(apiKeyPath())) identity.set(readFileSync(apiKeyPath(), 'utf8').trim(), '(a secret)');
  return identity;
}

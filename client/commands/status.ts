import type { Command } from 'commander';
import * as z from 'zod';
import type { Agents } from '../../agents/agent.ts';
import { loadAgents } from '../../agents/index.ts';
import { EXIT, explain } from '../../core/errors.ts';
import { localDate } from '../../core/input/date.ts';
import { hanging } from '../../core/printable.ts';
import type { MachineReport, Standing } from '../../core/run/machines.ts';
import { describeRequestCosts, type RequestCost } from '../../core/run/request-cost.ts';
import { duration } from '../../core/text.ts';
import { appliedIn } from '../../features/apply/applications.ts';
import { unreadNotices } from '../../host/machine/notify.ts';
import { configuredServer } from '../../host/machine/server-address.ts';
import { isServerRunning } from '../../host/machine/server.ts';
import { surveyMachine } from '../../host/machine/survey.ts';
import { liveWorker, machineName } from '../../host/machine/worker.ts';
import { Run } from '../../host/run/run.ts';
import type { Watch } from '../../worker/machine/schedules.ts';
import { withTemporal } from '../../worker/temporal.ts';
import { action, type Invocation } from '../action.ts';
import { JSON_FLAG } from '../flags.ts';
import { print, printJson } from '../terminal/output.ts';

export function declare(command: Command): void {
  command.option(...JSON_FLAG).action(action(status));
}

const Options = z.object({ json: z.boolean().default(false) });

interface Network {
  ui_url: string | null;
  others: (MachineReport & { online: boolean })[];
  watches: Watch[];
  notes: string[];
}

async function status({ projectDir, options }: Invocation): Promise<number> {
  const name = machineName();
  const agents = await loadAgents();
  const [here, network] = await Promise.all([
    surveyMachine(agents, name, [projectDir], appliedIn),
    askServer(name),
  ]);
  const machines = [{ ...here, online: true }, ...network.others].map(
    ({ machine, at, instance: _, ...report }) => ({ name: machine, last_contact: at, ...report }),
  );
  const costs = await observedCosts(agents, projectDir, here.experiments);
  const unread = unreadNotices();
  if (Options.parse(options).json) {
    printJson({
      machine: name,
      worker_running: Boolean(liveWorker()),
      machines,
      observed_costs: costs,
      watches: network.watches,
      ui_url: network.ui_url,
      notes: network.notes,
      unread_notices: unread.notices,
    });
    return EXIT.ok;
  }

  for (const machine of machines) {
    const ago = `last contact ${duration((Date.now() - Date.parse(machine.last_contact)) / 1000)} ago`;
    const contact =
      machine.name === name
        ? `this machine, ${liveWorker() ? 'worker running' : 'no worker'}`
        : `${machine.online ? 'online' : 'away'}, ${ago}`;
    print(`${machine.name}: client ${machine.client_version ?? 'not found'}, ${contact}`);
    for (const standing of machine.experiments) {
      const cost = machine.name === name ? costs[standing.experiment] : undefined;
      print(
        describeStanding(standing, machine.online, cost && describeRequestCosts(cost.before, cost.since)),
      );
    }
    if (machine.experiments.length === 0) print('  no runs yet');
    for (const { project, experiment, every_ms } of network.watches.filter(
      (watch) => watch.machine === machine.name,
    )) {
      print(`  watching ${project}/${experiment} every ${duration((every_ms ?? 0) / 1000)}`);
    }
  }
  for (const line of [...network.notes, ...(network.ui_url ? [`Temporal UI: ${network.ui_url}`] : [])])
    print(line);
  for (const { at, title, message } of unread.notices)
    print(`Unread notice of ${at.slice(0, 10)}: ${title}\n  ${message.replaceAll('\n', '\n  ')}`);
  unread.markRead();
  return EXIT.ok;
}

/** By experiment whose verdict is applied: what the user's own requests cost before that, and since. */
async function observedCosts(agents: Agents, projectDir: string, standings: Standing[]) {
  const costs: Record<string, Record<'before' | 'since', RequestCost | undefined>> = {};
  for (const { experiment, verdict } of standings) {
    const applied = appliedIn(projectDir, experiment).find(
      ({ applied_at }) => applied_at === verdict?.applied_at,
    );
    if (!applied) continue;
    const { requestCost } = agents.of(new Run(projectDir, applied.study_run_id).plan()?.baseline ?? {});
    const between = (fromMs: number, toMs: number) =>
      requestCost?.(applied.scope === 'user' ? undefined : projectDir, fromMs, toMs).catch(() => undefined);
    const atMs = Date.parse(applied.applied_at);
    costs[experiment] = {
      before: applied.before ?? (await between(0, atMs)),
      since: await between(atMs, Infinity),
    };
  }
  return costs;
}

function describeStanding(
  { project, experiment, verdict, recent, members, unfinished }: Standing,
  online: boolean,
  observed: string | undefined,
): string {
  const freshness = verdict?.stale.length
    ? `stale: ${verdict.stale.join('; ')}`
    : online
      ? 'current'
      : 'current at last contact';
  return [
    `  ${project}/${experiment}: ${verdict ? `${verdict.decision} of ${verdict.at.slice(0, 10)}, ${freshness}` : 'no verdict'}`,
    ...(verdict?.can_apply
      ? [
          verdict.applied_at
            ? `    applied on ${localDate(new Date(verdict.applied_at))}`
            : `    not applied; \`calibrate apply ${experiment}\` does that`,
        ]
      : []),
    ...(observed ? [`    ${observed}`] : []),
    `    last results: ${recent.join(' ')}`,
    ...members.map((member) => `    member ${member}`),
    ...(verdict?.undo ?? []).map(
      (command) => `    an earlier verdict is still applied; undo it with \`${command}\``,
    ),
    ...(unfinished
      ? [
          `    ${unfinished.run_id} is ${unfinished.state}${unfinished.detail && `: ${hanging(unfinished.detail)}`}`,
        ]
      : []),
  ].join('\n');
}

/** Looking must not start a server, which would wake the schedules. */
async function askServer(self: string): Promise<Network> {
  const alone = (why: string): Network => ({ ui_url: null, others: [], watches: [], notes: [why] });
  if (!configuredServer() && !isServerRunning())
    return alone('No server is running here, so other machines and watches are not shown.');
  const [{ isRecent, knownMachines, lastReport, liveReport }, { listWatches }] = await Promise.all([
    import('../../worker/machine/machines.ts'),
    import('../../worker/machine/schedules.ts'),
  ]);
  return withTemporal(async (temporal) => {
    const others = (await knownMachines(temporal))
      .filter((name) => name !== self)
      .map(async (name) => {
        const last = await lastReport(temporal, name);
        const live = !last || isRecent(last) ? await liveReport(temporal, name) : undefined;
        const report = live ?? last;
        return report ? [{ ...report, online: live !== undefined }] : [];
      });
    return {
      ui_url: temporal.server.uiUrl ?? null,
      others: (await Promise.all(others)).flat(),
      watches: await listWatches(temporal),
      notes: [],
    };
  }).catch((error: unknown) => alone(explain(error).message));
}

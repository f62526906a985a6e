// Records the history of each kind of workflow into samples/VERSION, for replay.test.ts. Run it once for
// each release, and never record over a released version.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { writeAtomic } from '../../host/system/files.ts';
import { PACKAGE_DIR } from '../../host/system/paths.ts';
import manifest from '../../package.json' with { type: 'json' };
import { findTemporal } from '../../worker/temporal.ts';
import { findMachineEnv } from '../support/machine-env.ts';
import { planHeaders, repairs } from '../support/scripts.ts';
import { startSharedServer } from '../support/shared-server.ts';
import { createUser } from '../support/user.ts';

const STUDY =
  'rule: study\nbaseline: { name: high, effort: high }\ncandidates: [{ name: medium, effort: medium }]\ntasks: [invoice]\nlimits: { max_pairs: 2 }\n';

const user = await createUser({ env: await findMachineEnv(), files: { 'experiments/short.yaml': STUDY } });
const server = await startSharedServer(await findTemporal(), user.root);
user.env['TEMPORAL_ADDRESS'] = server.address;
const connection = await Connection.connect({ address: server.address });
const client = new Client({ connection });
const worker = user.calibrate('worker', '--machine', 'imac');
await new Promise<void>((resolve) =>
  worker.stderr.on('data', (chunk: Buffer) => chunk.includes('Working as') && resolve()),
);

// A watch with no verdict rehearses and recalibrates; the first run then meets a void and a plan limit.
const refusal = (status: number) => ({ error: { status, type: 'api_error', message: 'Scripted' } });
user.setScript((request) => {
  const limit = planHeaders({ status: 'rejected', reset: Math.ceil(Date.now() / 1000) + 3 });
  return [refusal(529), { ...refusal(429), headers: limit }][user.sessions().length - 1] ?? repairs(request);
});
await user.calibrate('watch', '--yes');
while (user.runs().filter((run) => run.state() === 'finished').length < 2) await sleep(200);
await user.calibrate('run', 'short', '--yes');
await user.calibrate('run', '--on', 'imac,macbook', '--wait', '10s');
await user.calibrate('audit', '--on', 'imac,macbook', '--wait', '10s');
await user.start(['run'], { ANTHROPIC_PROFILE: 'parks' });
await client.workflow.execute('survey', { workflowId: 'survey', taskQueue: 'machine-imac', args: ['imac'] });
await sleep(2000); // The list of workflows lags.

const folder = join(PACKAGE_DIR, 'test', 'workflows', 'samples', manifest.version);
const counts = new Map<string, number>();
rmSync(folder, { recursive: true, force: true });
for await (const { type, workflowId, runId } of client.workflow.list({
  query: "WorkflowType != 'temporal-sys-scheduler-workflow'",
})) {
  counts.set(type, (counts.get(type) ?? 0) + 1);
  const history = JSON.parse(
    historyToJSON(await client.workflow.getHandle(workflowId, runId).fetchHistory()),
    (key, value: unknown) => (key === 'identity' || key === 'stackTrace' ? undefined : value),
  );
  writeAtomic(
    join(folder, `${type}-${counts.get(type)}.json`),
    `${JSON.stringify({ workflowId, history })}\n`,
  );
}

worker.kill();
await Promise.all([worker, connection.close(), user.api.close()]);
await server.stop();
rmSync(user.root, { recursive: true, force: true });

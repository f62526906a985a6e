// Takes a snapshot of the user's set-up, and says what each arm has of it.
import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { InputError } from '../../../core/errors.ts';
import { plainArm, type ArmSpec } from '../../../core/experiment/arm.ts';
import type { ArmSetup } from '../../../core/experiment/parts/setup.ts';
import { hashValue } from '../../../core/hash.ts';
import { percent } from '../../../core/rules/study/wording.ts';
import {
  callsFor,
  nameOf,
  nameParts,
  namesInTrial,
  type Snapshot,
  type StoredPart,
} from '../../../core/setup/parts.ts';
import { resolveUserPath } from '../../../host/system/paths.ts';
import { withScratch, type Sandbox } from '../../../host/system/sandbox/folders.ts';
import type { KnownSetup } from '../../agent.ts';
import { withoutKeys } from '../../shared/carried-files.ts';
import type { Client } from '../../shared/executables.ts';
import { nameSource } from '../claude-md/load.ts';
import { executables } from '../executables.ts';
import { launchForFree } from '../rehearsal/free-launch.ts';
import { stageClient } from '../session/launch.ts';
import { callsIn } from '../transcripts/ledger.ts';
import { scanTranscripts } from '../transcripts/scan.ts';
import { chooseParts } from './choose.ts';
import {
  askWhatLoads,
  hasFeatureFlags,
  readLaunch,
  withRealPath,
  type Asking,
  type LoadedSetup,
} from './loaded.ts';
import { gatherParts } from './parts.ts';
import { askServers, lastAnswers, recallServers, type AskedServer } from './recording.ts';
import { serverTextIn } from './request.ts';
import { listServers, type McpServer } from './servers.ts';
import { withSetup } from './stage.ts';
import { mergeSettings, settingsWithout } from './without.ts';

/** How far a trial's first request may be from an everyday one in size before the user is told. */
const SIZE_MARGIN = 0.15;

type InProject = Pick<Asking, 'client' | 'model' | 'signal'> & { projectDir: string };

/** What `claude` loads here, with a stand-in for each server that `answer` has a recording of. */
export async function askWithServers(
  asking: Asking,
  answer: (servers: McpServer[]) => AskedServer[] | Promise<AskedServer[]> = (servers) =>
    recallServers(servers, asking.projectDir),
) {
  // Only the client can say which plugins are on. They are mostly the same as last time, which saves a launch.
  const guess = recordingsOf([...lastAnswers(asking.projectDir)].map(([name, last]) => ({ name, ...last })));
  const first = await askWhatLoads({ ...asking, recordings: guess });
  const servers = await answer(
    listServers(asking.projectDir, first.plugins, mergeSettings([first.settings, first.managed])),
  );
  const recordings = recordingsOf(servers);
  const usual =
    hashValue(recordings) === hashValue(guess) ? first : await askWhatLoads({ ...asking, recordings });
  return { usual, servers, recordings };
}

const recordingsOf = (parts: Pick<StoredPart, 'name' | 'recording'>[]) =>
  Object.fromEntries(parts.flatMap(({ name, recording }) => (recording ? [[name, recording]] : [])));

/** The parts as they are now. No server is started: each stands as it last answered. */
export async function presentParts(
  known: Omit<InProject, 'client'> & { client?: Client | undefined },
  withHooks: boolean,
) {
  const asking = { ...known, client: known.client ?? (await executables.locate({ rehearsal: true })) };
  const { usual, servers } = await askWithServers(asking);
  return { ...gatherParts(usual, servers, asking.projectDir, withHooks), tokens: usual.request.tokens };
}

/** The snapshot for these arms, and each one's share by name. A run that builds on another keeps that run's. */
export async function readSetup(
  sandbox: Sandbox,
  arms: [ArmSpec, ...ArmSpec[]],
  { earlier, armClients, tell, ...known }: KnownSetup,
): Promise<{ snapshot: Snapshot; setups: Map<string, ArmSetup> }> {
  const { projectDir } = sandbox;
  const [baseline] = arms;
  const client = known.client ?? (await executables.locate({ rehearsal: true }));
  const asking = { client, signal: known.signal, projectDir, model: baseline.model };
  const own = arms.filter(({ setup }) => setup === 'mine');
  const snapshot =
    earlier?.snapshot ??
    (await takeSnapshot(
      asking,
      sandbox,
      own.some(({ hooks }) => hooks),
      tell,
    ));

  const isUpgraded = earlier !== undefined && earlier.version !== client.version;
  if (isUpgraded) await requireLoading(snapshot, asking, sandbox);

  const real = (path: string) => (existsSync(path) ? realpathSync(path) : path);
  const replacedIn = (arm: ArmSpec) => {
    const named = [baseline, arm].flatMap(({ claude_md }) =>
      claude_md ? real(resolveUserPath(projectDir, nameSource(claude_md.source, projectDir))) : [],
    );
    const importer = snapshot.parts.find(({ imports = [] }) =>
      imports.some((path) => named.includes(real(path))),
    );
    if (importer) {
      throw new InputError({
        problem: `The claude_md of ${arm.name} names a file that ${nameOf(importer)} imports, so your set-up would bring the whole of it in again.`,
        remedy: 'Take out `setup: mine`, and the arms have only their claude_md.',
      });
    }
    return snapshot.parts.flatMap(({ path }) => (path && named.includes(real(path)) ? path : []));
  };
  const chosen = own.map((arm) => ({ name: arm.name, ...chooseParts(snapshot, arm, replacedIn(arm)) }));
  const { not_carried, days_of_use } = snapshot;
  const setups = chosen.map(async ({ name, ...choice }): Promise<[string, ArmSetup]> => {
    const settings = settingsWithout(choice.left_out);
    const before = earlier?.arms.find((arm) => arm.name === name)?.setup;
    const other = armClients?.get(name) ?? (isUpgraded ? client : undefined);
    const asked =
      other !== undefined || (!before && choice.left_out.length > 0)
        ? await askWhatLoads({
            ...asking,
            client: other ?? client,
            recordings: recordingsOf(snapshot.parts),
            settings,
          })
        : undefined;
    const everyday_tokens = before?.everyday_tokens ?? asked?.request.tokens ?? snapshot.everyday_tokens;
    return [
      name,
      { ...choice, everyday_tokens, not_carried, days_of_use, ...(other && { tools: asked?.tools }) },
    ];
  });
  return { snapshot, setups: new Map(await Promise.all(setups)) };
}

async function takeSnapshot(
  asking: InProject & { model: string },
  sandbox: Sandbox,
  withHooks: boolean,
  tell: ((line: string) => void) | undefined,
): Promise<Snapshot> {
  const { projectDir } = asking;
  const { usual, servers, recordings } = await askWithServers(asking, (all) =>
    askServers(all, projectDir, { tell }),
  );
  const gathered = gatherParts(usual, servers, projectDir, withHooks);
  const { parts, notCarried } = await withoutKeys(gathered.parts);
  const { plugins, tools } = usual;
  const draft: Snapshot = {
    format: 1,
    parts,
    plugins,
    tools,
    has_hooks: withHooks,
    everyday_tokens: usual.request.tokens,
    not_carried: [],
    days_of_use: 0,
  };
  const [trial, { calls, days }, flagged] = await Promise.all([
    tryInTrial(draft, asking, sandbox),
    scanTranscripts([]).then(callsIn),
    addedByFlags({ ...asking, recordings }, usual),
  ]);
  const proved = parts.map((part) => ({
    ...part,
    uses: callsFor(part, calls),
    lacking: part.lacking ?? (reachesModel(part, trial) ? undefined : 'did not load in a free rehearsal'),
  }));
  const growth = trial.request.tokens / usual.request.tokens - 1;
  return {
    ...draft,
    parts: proved,
    days_of_use: days,
    not_carried: [
      ...proved.flatMap((part) => (part.lacking ? `No arm has ${nameOf(part)}: it ${part.lacking}.` : [])),
      ...notCarried,
      ...gathered.notCarried,
      ...flagged,
      'Connectors and skills that come with your claude.ai account are not seen. Tools for the web, schedules, workflows and other sessions are offered and denied.',
      ...(Math.abs(growth) > SIZE_MARGIN
        ? [
            `A trial's first request is ${percent(Math.abs(growth))} ${growth > 0 ? 'larger' : 'smaller'} than an everyday one.`,
          ]
        : []),
    ],
  };
}

/** A trial has no feature flags, since they could change between the two trials of a pair. */
async function addedByFlags(asking: Asking, { offered }: LoadedSetup): Promise<string[]> {
  if (!hasFeatureFlags()) return [];
  const flagged = await askWhatLoads({ ...asking, withFlags: true }).catch(() => undefined);
  const added = flagged?.offered.filter((name) => !offered.includes(name)) ?? ['whatever they add'];
  return added.length > 0
    ? [`A trial has none of your account's feature flags, and so lacks ${added.join(', ')}.`]
    : [];
}

async function requireLoading(
  snapshot: Snapshot,
  asking: InProject & { model: string },
  sandbox: Sandbox,
): Promise<void> {
  const trial = await tryInTrial(snapshot, asking, sandbox);
  const lost = snapshot.parts.filter((part) => part.lacking === undefined && !reachesModel(part, trial));
  if (lost.length === 0) return;
  throw new InputError({
    problem: `On client ${asking.client.version}, a trial no longer gets ${nameParts(lost)}.`,
    remedy: 'Upgrade effort-calibrator, or start a new study, which names what it cannot carry in.',
  });
}

/** Starts a client as a trial would, with all of the set-up but its hooks. */
function tryInTrial(
  snapshot: Snapshot,
  { client, model, signal }: InProject & { model: string },
  sandbox: Sandbox,
): Promise<LoadedSetup> {
  const { everyday_tokens, not_carried, days_of_use } = snapshot;
  const arm = {
    ...plainArm(model),
    setup: { ...chooseParts(snapshot, { name: '' }), everyday_tokens, not_carried, days_of_use },
  };
  return withScratch(sandbox, (scratch) =>
    withSetup(snapshot, arm, sandbox.projectDir, async (setup) => {
      const workspace = { dir: join(scratch, 'work'), env: {}, readable: [], hidden: [], readOnly: [] };
      mkdirSync(workspace.dir);
      const staging = { clientPath: client.path, arm, setup, sandbox, scratch, workspace, maxTurns: 1 };
      const launch = await launchForFree((scriptedUrl) => stageClient({ ...staging, scriptedUrl }), {
        signal,
      });
      return readLaunch(withRealPath(launch, join(scratch, 'home'), homedir()), null);
    }),
  );
}

/** To do without a part that no trial had would prove nothing. */
function reachesModel(
  { kind, name, plugin, text, tokens, recording, on_demand }: StoredPart,
  { request, listed }: LoadedSetup,
): boolean {
  if (on_demand) return true;
  if (text !== undefined) return request.text.includes(text.slice(0, text.indexOf('\n')));
  if (kind === 'skill' || kind === 'agent')
    return listed.some(
      (each) => each.kind === kind && namesInTrial({ kind, name, plugin }).includes(each.name),
    );
  if (kind === 'mcp') return tokens === 0 || serverTextIn(request, name, recording?.instructions) !== '';
  return kind !== 'style' || request.text.includes('Output Style: ');
}

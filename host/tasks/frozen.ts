import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { ExplainedError } from '../../core/errors.ts';
import { insideAny } from '../../core/tasks/own-files.ts';
import { isCode, isEditorLitter } from '../../core/tasks/paths.ts';
import { replacementsBetween } from '../../core/tasks/repair.ts';
import type { TaskSpec } from '../../core/tasks/task-file.ts';
import { readJsonIfPresent, writeJson } from '../system/files.ts';
import type { Sandbox } from '../system/sandbox/folders.ts';
import { createChecker } from './checker.ts';
import { readDefinition } from './definition.ts';
import { prepareTree } from './dependencies/build-cache.ts';
import { attachDependencies, dependenciesKey } from './dependencies/index.ts';
import { captureEdits, ignoredByGit, type Baseline } from './edits.ts';
import { exactTree } from './folder-tree.ts';
import { gradeEdits } from './grading.ts';
import { gatherMaterials, type LeftOut, type Materials } from './materials.ts';
import { Findings, proveBreak } from './proof.ts';
import { createFolder, exposedOrigin } from './snapshot.ts';
import { checkCommand } from './suite.ts';
import type { FrozenTask, Repair } from './task.ts';
import { foldersOf, hashTree, manifestOf, readTexts, writeTree } from './tree.ts';
import { commitWorkspace } from './workspace-git.ts';

export { freezeTask } from './snapshot.ts';

const Proof = z.object({
  format: z.literal(1),
  workspace_hash: z.string(),
  left_out: z.array(z.string()).optional(),
  ...Findings.shape,
});
type Proof = z.infer<typeof Proof>;

/** A proof with no `left_out` was made without all that had the name of one of our folders. */
function leftOutOf({ left_out }: Proof): LeftOut {
  if (left_out) return () => left_out;
  return (paths, directory) => {
    const isInTask = insideAny(
      paths.filter((path) => /(^|\/)tasks\/.+\/task\.yaml$/.test(path)).map(dirname),
    );
    const named = (name: string) => [name, join(directory, name)];
    const hasCode = (folder: string) =>
      paths.some((path) => path.startsWith(`${folder}/`) && isCode(path) && !isInTask(path));
    const tasks = named('tasks').filter((folder) => !hasCode(folder));
    const isInOurs = insideAny([...tasks, ...named('results'), ...named('access-attestation.json')]);
    return paths.filter((path) => isInTask(path) || isInOurs(path));
  };
}

const NOTHING_TO_PROVE = { failing: [], standard: { passing: [], planted_failures: 0 } };

/** `workDir` keeps the proof and, unless the task names a commit, the broken start for people to look at. */
export async function openFrozenTask(
  snapshotDir: string,
  workDir: string,
  sandbox: Sandbox,
): Promise<FrozenTask> {
  const definition = await readDefinition(snapshotDir);
  const { task, spec } = definition;
  const [proofFile, brokenDir] = [join(workDir, 'proof.json'), join(workDir, 'broken')];
  const earlier = readJsonIfPresent(proofFile, Proof);
  const materials = await gatherMaterials(definition, sandbox.projectDir, earlier && leftOutOf(earlier));
  const { clean, broken, fixed, isEditable } = materials;
  const checker = spec && createChecker(task, spec, materials, sandbox);
  const isOrdinaryWork = spec?.format === 2;
  // In ordinary work tests may be edited, and are put back for grading.
  const tests = isOrdinaryWork ? [] : (spec?.tests ?? []);
  const untracked = spec?.dependencies ?? [];
  const repair = await repairOf(materials, spec);

  async function proved(signal?: AbortSignal): Promise<Proof> {
    const stored = readJsonIfPresent(proofFile, Proof);
    if (stored) return stored;
    const findings = checker ? await proveBreak(checker, signal) : NOTHING_TO_PROVE;
    rmSync(brokenDir, { recursive: true, force: true });
    if (!spec?.commit) await createFolder(brokenDir, (draft) => writeTree(broken, draft));
    const proof: Proof = {
      format: 1,
      workspace_hash: await hashTree(broken),
      left_out: materials.leftOut,
      ...findings,
    };
    writeJson(proofFile, proof);
    return proof;
  }

  function refuseIfAltered(proof: Proof, hash: string, where: string): void {
    if (hash === proof.workspace_hash) return;
    throw new ExplainedError({
      problem: `The start of the task ${task.name} has changed since it was proved: ${where} was altered.`,
      remedy: 'Undo the change, or run `calibrate cancel` and start again.',
    });
  }

  return {
    ...task,
    async prove(signal) {
      const { workspace_hash, failing } = await proved(signal);
      return { workspaceHash: workspace_hash, failing };
    },
    async createWorkspace(scratch) {
      const proof = await proved();
      if (existsSync(brokenDir))
        refuseIfAltered(proof, await hashTree(exactTree(brokenDir, isEditorLitter)), brokenDir);
      const dir = join(scratch, 'work');
      await writeTree(broken, dir);
      const hash = await hashTree(exactTree(dir));
      refuseIfAltered(proof, hash, snapshotDir);
      if (isOrdinaryWork) await commitWorkspace(dir, untracked);
      const home = join(scratch, 'user');
      mkdirSync(home);
      const { env, readable, hidden } = spec
        ? await prepareTree(spec, broken, sandbox, { dir, home })
        : attachDependencies([], sandbox, dir, home);
      const readOnly = tests.map((test) => join(dir, test));
      const localPorts = spec?.allow_local_ports ?? false;
      return {
        dir,
        home,
        hash,
        env,
        readable,
        readOnly,
        localPorts,
        ...(isOrdinaryWork && { everydayTools: true }),
        hidden: [...hidden, ...exposedOrigin(snapshotDir)],
      };
    },
    async captureEdits(workspaceDir, editsDir) {
      const delivered = new Set([...fixed, ...foldersOf(fixed)]);
      const isUntracked = isOrdinaryWork ? await ignoredByGit(broken) : () => false;
      const start: Baseline = {
        tree: broken,
        manifest: await manifestOf(broken),
        tests,
        isEditable,
        // A file that the fix adds counts even if git was told to ignore it.
        isUntracked: (path, isFolder) =>
          untracked.includes(path) || (!delivered.has(path) && isUntracked(path, isFolder)),
        ...(isOrdinaryWork && {
          putBack: [...clean.files.keys(), ...materials.hidden.files.keys()].filter(
            (path) => !isEditable(path),
          ),
        }),
      };
      return captureEdits(start, workspaceDir, editsDir);
    },
    async grade(editsDir, signal) {
      if (!checker)
        return {
          passed: true,
          reason: null,
          tests_unchanged: true,
          checker_returncode: null,
          failedTests: [],
        };
      const proof = await proved(signal);
      refuseIfAltered(proof, await hashTree(broken), snapshotDir);
      return gradeEdits(checker, proof, editsDir, signal);
    },
    dependenciesKey: () => dependenciesKey(spec, [...clean.files.keys()], sandbox),
    referenceRepair: () => repair,
  };
}

async function repairOf({ clean, broken, fixed }: Materials, spec: TaskSpec | null): Promise<Repair> {
  const [before, after] = [await readTexts(broken, fixed), await readTexts(clean, fixed)];
  // The client's Edit tool matches on LF, and gives a file its own line endings back.
  const lf = (text: string) => text.replaceAll('\r\n', '\n');
  const visible = spec?.tests.filter((path) => broken.files.has(path)) ?? [];
  const check = spec ? checkCommand({ ...spec, tests: visible }) : 'true';
  const repair: Repair = { check, edits: [], writes: [], deletes: [] };
  for (const [file, content] of after) {
    const old = before.get(file) ?? null;
    if (content === old) continue;
    if (content === null) repair.deletes.push(file);
    else if (!old && spec?.format === 2) repair.writes.push({ file, content });
    else
      repair.edits.push(
        ...replacementsBetween(lf(old ?? ''), lf(content)).map((edit) => ({ file, ...edit })),
      );
  }
  return repair;
}

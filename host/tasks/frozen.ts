// A run's own copy of a task: how it is made, and all that a run does with it.
import { existsSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { ExplainedError, InputError } from '../../core/errors.ts';
import type { Repair } from '../../core/run/trial.ts';
import { replacementsBetween } from '../../core/tasks/breaks.ts';
import { isNamedBy } from '../../core/tasks/outcomes.ts';
import { insideAny } from '../../core/tasks/own-files.ts';
import { isCode, isEditorLitter } from '../../core/tasks/paths.ts';
import { readJsonIfPresent, writeAtomic, writeJson } from '../system/files.ts';
import { openRepository } from '../system/git.ts';
import { isWithin } from '../system/paths.ts';
import { refusePatterns, type Sandbox } from '../system/sandbox/folders.ts';
import { createChecker, type Checker } from './checker.ts';
import { commitTree } from './commit-tree.ts';
import { readDefinition, type Definition } from './definition.ts';
import { dependenciesKey } from './dependencies/index.ts';
import { obstacleToTrials } from './dependencies/programs.ts';
import { captureEdits } from './edits.ts';
import { exactTree } from './folder-tree.ts';
import { gradeEdits } from './grading.ts';
import { gatherMaterials, readFix, type LeftOut, type Materials } from './materials.ts';
import { Findings, proveBreak } from './proof.ts';
import { checkCommand } from './suite.ts';
import type { FrozenTask, Task } from './task.ts';
import { createFolder, hashTree, readTexts, writeTree } from './tree.ts';
import { createWorkspace } from './workspace.ts';

/** Holds the path of a task's own folder, if that is one which the sandbox would otherwise show. */
const ORIGIN = 'origin.txt';

/** Copies a task into a run's evidence. A task that names a commit keeps only that name. */
export async function freezeTask(task: Task, snapshotDir: string, sandbox: Sandbox): Promise<void> {
  if (existsSync(snapshotDir)) return;
  const { texts, clean, hidden, spec } = await readDefinition(task.dir);
  await createFolder(snapshotDir, async (draft) => {
    for (const [name, text] of texts) writeAtomic(join(draft, name), text);
    if (!spec?.commit) await writeTree(clean, join(draft, 'clean'));
    if (hidden.files.size > 0) await writeTree(hidden, join(draft, 'hidden'));
    const origin = realpathSync(task.dir);
    if (!sandbox.hidden.some((folder) => isWithin(folder, origin))) {
      refusePatterns([origin]);
      writeAtomic(join(draft, ORIGIN), origin);
    }
    if ((await readDefinition(draft)).task.hash === task.hash) return;
    throw new InputError({
      problem: `The task ${task.name} was edited while the run was starting.`,
      remedy: 'Repeat the command.',
    });
  });
}

/** The task's own folder, where it lies outside all that the sandbox hides. */
function exposedOrigin(snapshotDir: string): string[] {
  const record = join(snapshotDir, ORIGIN);
  return existsSync(record) ? [readFileSync(record, 'utf8')] : [];
}

const NOTHING_TO_PROVE: Findings = {
  failing: [],
  targets: [],
  standard: { passing: [], planted_failures: 0 },
};
const NOTHING_TO_GRADE = { passed: true, reason: null, tests_unchanged: true, checker_returncode: null };

/** `workDir` keeps the proof and, unless the task names a commit, the broken start for people to look at. */
export async function openFrozenTask(
  snapshotDir: string,
  workDir: string,
  sandbox: Sandbox,
): Promise<FrozenTask> {
  const definition = await readDefinition(snapshotDir);
  const { task, spec } = definition;
  const [proofFile, brokenDir] = [join(workDir, 'proof.json'), join(workDir, 'broken')];
  const repair = await repairOf(definition, sandbox.projectDir);

  // Whole trees are listed only for a task that gets its turn, which most of a large suite never do.
  let opened: { materials: Materials; checker: Checker | null } | undefined;
  async function open() {
    if (opened) return opened;
    const materials = await gatherMaterials(definition, sandbox.projectDir, readProof(proofFile)?.leftOut);
    return (opened = { materials, checker: spec && createChecker(task, spec, materials, sandbox) });
  }

  async function proved(signal?: AbortSignal): Promise<Proof> {
    const stored = readProof(proofFile);
    if (stored) return stored;
    const { checker, materials } = await open();
    const { start, leftOut } = materials;
    const findings = checker ? await proveBreak(checker, signal) : NOTHING_TO_PROVE;
    rmSync(brokenDir, { recursive: true, force: true });
    if (!spec?.commit) await createFolder(brokenDir, (draft) => writeTree(start, draft));
    const proof = { workspace_hash: await hashTree(start), ...findings };
    writeJson(proofFile, { format: 1, left_out: leftOut, ...proof });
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
    obstacle: spec ? obstacleToTrials(spec) : undefined,
    async prove(signal) {
      const { workspace_hash, failing } = await proved(signal);
      return { workspaceHash: workspace_hash, failing };
    },
    async createWorkspace(scratch) {
      const proof = await proved();
      if (existsSync(brokenDir))
        refuseIfAltered(proof, await hashTree(exactTree(brokenDir, isEditorLitter)), brokenDir);
      const workspace = await createWorkspace(spec, (await open()).materials.start, sandbox, scratch);
      refuseIfAltered(proof, workspace.hash, snapshotDir);
      return { ...workspace, hidden: [...workspace.hidden, ...exposedOrigin(snapshotDir)] };
    },
    captureEdits: async (workspaceDir, editsDir) =>
      captureEdits((await open()).materials, spec?.dependencies ?? [], workspaceDir, editsDir),
    async grade(editsDir, signal) {
      const { checker } = await open();
      if (!checker) return { ...NOTHING_TO_GRADE, failedTests: [] };
      const proof = await proved(signal);
      refuseIfAltered(proof, await hashTree(checker.start), snapshotDir);
      return gradeEdits(checker, proof, editsDir, signal);
    },
    async dependenciesKey() {
      const { files } = spec?.commit
        ? await commitTree(await openRepository(sandbox.projectDir), spec.commit)
        : definition.clean;
      return dependenciesKey(spec, [...files.keys()], sandbox);
    },
    referenceRepair: () => repair,
  };
}

type Proof = Findings & { workspace_hash: string };

const ProofFile = Findings.partial({ targets: true }).extend({
  format: z.literal(1),
  workspace_hash: z.string(),
  left_out: z.array(z.string()).optional(),
});

/** Reads the proof of any release. Its start must be built again file for file, or its run could not go on. */
function readProof(file: string): (Proof & { leftOut: LeftOut }) | undefined {
  const proof = readJsonIfPresent(file, ProofFile);
  if (!proof) return undefined;
  const { left_out, standard, failing } = proof;
  const targets =
    proof.targets ?? standard.passing.filter((id) => failing.some((name) => isNamedBy(id, name)));
  return { ...proof, targets, leftOut: left_out ? () => left_out : leftOutByName };
}

/** A proof that lists nothing was made without all that had the name of one of our folders. */
function leftOutByName(paths: string[], directory: string): string[] {
  const isInTask = insideAny(paths.filter((path) => /(^|\/)tasks\/.+\/task\.yaml$/.test(path)).map(dirname));
  const named = (name: string) => [name, join(directory, name)];
  const hasCode = (folder: string) =>
    paths.some((path) => path.startsWith(`${folder}/`) && isCode(path) && !isInTask(path));
  const tasks = named('tasks').filter((folder) => !hasCode(folder));
  const isInOurs = insideAny([...tasks, ...named('results'), ...named('access-attestation.json')]);
  return paths.filter((path) => isInTask(path) || isInOurs(path));
}

async function repairOf(definition: Definition, projectDir: string): Promise<Repair> {
  const { spec } = definition;
  const { clean, start, fixed } = await readFix(definition, projectDir);
  const [before, after] = [await readTexts(start, fixed), await readTexts(clean, fixed)];
  // The client's Edit tool matches on LF, and gives a file its own line endings back.
  const lf = (text: string) => text.replaceAll('\r\n', '\n');
  const visible = spec?.tests.filter((path) => start.files.has(path)) ?? [];
  const check = spec ? checkCommand({ ...spec, tests: visible }) : 'true';
  const repair: Repair = { check, edits: [], writes: [], deletes: [] };
  for (const [file, content] of after) {
    const old = before.get(file) ?? null;
    if (content === old) continue;
    if (content === null) repair.deletes.push(file);
    else if (!old) repair.writes.push({ file, content });
    else repair.edits.push(...replacementsBetween(lf(old), lf(content)).map((edit) => ({ file, ...edit })));
  }
  return repair;
}

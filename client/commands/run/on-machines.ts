import { isDeepStrictEqual } from 'node:util';
import { EXIT, ExplainedError } from '../../../core/errors.ts';
import { withoutEvidence } from '../../../core/evidence/judge.ts';
import type { Plan } from '../../../core/experiment/plan.ts';
import { machineQueue } from '../../../core/names.ts';
import { hanging } from '../../../core/printable.ts';
import { combine, type Question } from '../../../core/run/combined.ts';
import { listAsked, openAsked, storeQuestion } from '../../../host/machine/combined.ts';
import { newRunId, prepareResultsFolder, type RunOptions } from '../../../host/run/open.ts';
import { projectName } from '../../../host/run/projects.ts';
import { workflowLink, type Temporal } from '../../../worker/connection.ts';
import { fanOutProgress, hostFanOut, startFanOut } from '../../../worker/machine/fan-out.ts';
import { withTemporal } from '../../../worker/temporal.ts';
import { note, print, printJson } from '../../terminal/output.ts';
import { createStatusLine, interruption } from '../../terminal/prompts.ts';
import { requireWorker, showDetached } from './here.ts';

export interface Asking {
  machines: string[];
  waitMs: number;
  detach: boolean;
  json: boolean;
}

/** `run --on`: asks each machine for a run of its own, and combines their verdicts here. */
export async function runOn(
  runOptions: RunOptions,
  plan: Plan,
  { machines, waitMs, detach, json }: Asking,
): Promise<number> {
  const signal = interruption();
  const workerQueue = detach ? machineQueue(requireWorker().machine) : undefined;
  prepareResultsFolder(runOptions.projectDir);

  return withTemporal(async (temporal) => {
    const question =
      (await openQuestion(temporal, runOptions, machines)) ??
      storeQuestion(runOptions.projectDir, newQuestion(runOptions, plan, machines)).question;
    await startFanOut(temporal, question, waitMs, workerQueue);
    const link = workflowLink(temporal, question.run_id);
    if (detach) return showDetached(question.run_id, link, json);
    if (link) note(`Temporal UI: ${link}`);

    const status = createStatusLine();
    let timer: NodeJS.Timeout | undefined = setInterval(() => {
      void fanOutProgress(temporal, question).then(
        (lines) => timer && status.show(`${runOptions.rehearsal ? 'REHEARSAL ' : ''}${lines.join(', ')}`),
      );
    }, 1000);
    await hostFanOut(temporal, question, signal).finally(() => {
      clearInterval(timer);
      timer = undefined;
      status.clear();
    });
    return showCombined(runOptions.projectDir, question.run_id, signal.aborted, json);
  });
}

/** The same question, if a command that was killed left it open. */
async function openQuestion(
  { client }: Temporal,
  { projectDir, loaded, rehearsal, spare, shared }: RunOptions,
  machines: string[],
): Promise<Question | undefined> {
  const { question } =
    listAsked(projectDir).findLast(
      ({ question: asked, combined }) =>
        !combined &&
        asked.ref.hash === loaded.hash &&
        isDeepStrictEqual([asked.rehearsal, asked.spare, asked.shared], [rehearsal, spare, shared]) &&
        asked.machines.join() === machines.join(),
    ) ?? {};
  const description =
    question &&
    (await client.workflow
      .getHandle(question.run_id)
      .describe()
      .catch(() => undefined));
  return description?.status.name === 'RUNNING' ? question : undefined;
}

function newQuestion(
  { projectDir, loaded, rehearsal, spare, shared }: RunOptions,
  plan: Plan,
  machines: string[],
): Question {
  return {
    format: 1,
    run_id: newRunId(`all-${loaded.name}`, rehearsal),
    ref: { project: projectName(projectDir), experiment: loaded.name, hash: loaded.hash },
    machines,
    rehearsal,
    spare,
    shared,
    created_at: new Date().toISOString(),
    candidates: plan.candidates.map(({ name }) => name),
    fallback: withoutEvidence(plan, [], []).decision,
  };
}

function showCombined(projectDir: string, id: string, interrupted: boolean, asJson: boolean): number {
  const asked = openAsked(projectDir, id);
  if (!asked.combined) {
    const problem = 'The request was withdrawn, and each machine keeps its finished trials.';
    if (!interrupted) throw new ExplainedError({ problem, remedy: 'Run it again to resume.' });
    note(`${problem} Run it again to resume.`);
    if (asJson)
      printJson({ run_id: id, decision: null, valid: false, reasons: [problem], pairs: 0, state: 'paused' });
    return EXIT.interrupted;
  }
  const result = combine(asked.combined);
  const report = asked.path('report.md');
  for (const reason of result.reasons) note(hanging(reason));
  if (asJson) printJson({ ...result, state: 'finished', report });
  else {
    const mark = result.rehearsal ? ' (REHEARSAL)' : '';
    for (const [name, { decision }] of Object.entries(result.machines)) print(`${name}: ${decision}${mark}`);
    print(`DECISION: ${result.decision}${mark}\nReport: ${report}`);
  }
  return result.valid ? EXIT.ok : EXIT.noValidEvidence;
}

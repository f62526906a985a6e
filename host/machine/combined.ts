import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { renderHtml } from '../../core/report/html.ts';
import { renderMarkdown } from '../../core/report/markdown.ts';
import { Combined, combinedReport, Question } from '../../core/run/combined.ts';
import { listRuns } from '../run/list.ts';
import { knownProjects } from '../run/projects.ts';
import { readJson, readJsonIfPresent, writeAtomic, writeJson } from '../system/files.ts';
import { hideFolder, listRunIds, runFolder } from '../system/results.ts';

/** The folder of one `run --on`, on the machine that asked. */
export interface Asked {
  question: Question;
  combined: Combined | undefined;
  path(name: string): string;
}

export function openAsked(projectDir: string, id: string): Asked {
  const path = (name: string) => join(runFolder(projectDir, id), name);
  return {
    question: readJson(path('question.json'), Question),
    combined: readJsonIfPresent(path('combined.json'), Combined),
    path,
  };
}

export function storeQuestion(projectDir: string, question: Question): Asked {
  const folder = runFolder(projectDir, question.run_id);
  hideFolder(folder);
  writeJson(join(folder, 'question.json'), question, 0o600);
  return openAsked(projectDir, question.run_id);
}

/** Oldest first. */
export function listAsked(projectDir: string): Asked[] {
  return listRunIds(projectDir)
    .filter((id) => existsSync(join(runFolder(projectDir, id), 'question.json')))
    .map((id) => openAsked(projectDir, id))
    .sort((a, b) => a.question.created_at.localeCompare(b.question.created_at));
}

export function findAsked(id: string): Asked | undefined {
  const projectDir = knownProjects().find((dir) => existsSync(join(runFolder(dir, id), 'question.json')));
  return projectDir === undefined ? undefined : openAsked(projectDir, id);
}

export async function storeAnswers(asked: Asked, answers: Combined['answers']): Promise<Combined> {
  const combined = asked.combined ?? {
    format: 1,
    question: asked.question,
    finished_at: new Date().toISOString(),
    answers,
  };
  const report = combinedReport(combined);
  writeAtomic(asked.path('report.md'), renderMarkdown(report), 0o600);
  writeAtomic(asked.path('report.html'), await renderHtml(report), 0o600);
  writeJson(asked.path('combined.json'), combined, 0o600);
  return combined;
}

/** The combined result that `asked` names. Without a name, the newest one, unless a run here is newer. */
export function findCombined(projectDir: string, asked: string | undefined): Combined | undefined {
  const all = listAsked(projectDir).flatMap(({ combined }) => combined ?? []);
  if (asked !== undefined) return all.find(({ question }) => question.run_id === basename(asked));
  const runs = listRuns(projectDir).map(({ record }) => record);
  const rehearsal = [...runs, ...all.map(({ question }) => question)].every((each) => each.rehearsal);
  const newest = all.findLast(({ question }) => question.rehearsal === rehearsal);
  return newest && runs.every((run) => run.rehearsal !== rehearsal || run.created_at < newest.finished_at)
    ? newest
    : undefined;
}

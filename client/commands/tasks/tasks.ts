import type { Command } from 'commander';
import { declareCheck } from './check.ts';
import { declareList } from './list.ts';
import { declareMine, declareMutate } from './make.ts';
import { declareShare } from './share.ts';
import { declareShell } from './shell.ts';
import { declareShow } from './show.ts';

export function declare(tasks: Command): void {
  declareList(tasks);
  declareShow(tasks);
  declareShare(tasks);
  declareCheck(tasks);
  declareShell(tasks);
  declareMine(tasks);
  declareMutate(tasks);
}

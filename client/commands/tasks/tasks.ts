import type { Command } from 'commander';
import { declareCheck } from './check.ts';
import { declareList } from './list.ts';
import { declareMine, declareMutate } from './make.ts';

export function declare(tasks: Command): void {
  declareList(tasks);
  declareCheck(tasks);
  declareMine(tasks);
  declareMutate(tasks);
}

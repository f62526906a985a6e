import { parse } from 'node:path';
import { InputError } from '../../../core/errors.ts';
import { hashValue } from '../../../core/hash.ts';
import { seededRandom } from '../../../core/random.ts';
import { relatedTests } from '../../../core/tasks/making/related-tests.ts';
import { idsWith } from '../../../core/tasks/outcomes.ts';
import { replacementsBetween } from '../../../core/tasks/repair.ts';
import { readTexts } from '../tree.ts';
import type { Candidate } from './candidate.ts';
import { applyFault, canMutate, findFaults, type Fault } from './faults.ts';
import type { Source } from './harvest.ts';
import { lookAhead } from './look-ahead.ts';
import type { Project } from './project.ts';
import type { Caught, Dropped, Workshop } from './workshop.ts';

const MAX_SOURCE_CHARACTERS = 300_000;
/** A file whose faults go unnoticed this often in a row is taken to have no tests. */
const MAX_MISSES = 5;

interface Mutant {
  file: string;
  tests: string[];
  breaks: { file: string; from: string; to: string }[];
}

/** Seeded faults, taken from each source file in turn. `combine` of those that the tests catch make one task. */
export function mutants(seed: string, combine: number): Source {
  return {
    check({ layout }) {
      if (layout.sources.some(canMutate)) return;
      throw new InputError({
        problem: 'No committed source file is in Python, JavaScript or TypeScript.',
        remedy: 'Use `calibrate tasks mine`, which works in any language.',
      });
    },
    async *screen(workshop) {
      const { project } = workshop;
      const misses = new Map<string, number>();
      const isTested = (file: string) => (misses.get(file) ?? 0) < MAX_MISSES;
      const screenOne = async (mutant: Mutant) => ({
        mutant,
        result: await screen([mutant], workshop, seed),
      });
      let group: Mutant[] = [];
      const singles = lookAhead(spread(project, seed, isTested), screenOne, () => workshop.stop());
      for await (const { mutant, result } of singles) {
        misses.set(mutant.file, 'dropped' in result ? (misses.get(mutant.file) ?? 0) + 1 : 0);
        if ('dropped' in result || combine === 1) yield result;
        else if (group.push(mutant) === combine) {
          yield await screen(group, workshop, seed);
          group = [];
        }
      }
    },
    whenExhausted: 'The tests catch no more faults; try another --seed, or `calibrate tasks mine`.',
  };
}

async function screen(group: Mutant[], workshop: Workshop, seed: string): Promise<Caught | Dropped> {
  const { head, layout } = workshop.project;
  const breaks = group.flatMap((mutant) => mutant.breaks);
  const subject = group.length > 1 ? `x${group.length}` : parse(group[0]?.file ?? '').name;
  const candidate: Candidate = {
    name: `mutant-${subject
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, '')
      .slice(0, 24)}-${hashValue(breaks).slice(0, 8)}`,
    origin: `Made by \`calibrate tasks mutate\` with the seed ${JSON.stringify(seed)}.`,
    commit: head,
    tests: [...new Set(group.flatMap(({ tests }) => tests))].sort(),
    editable: layout.editable,
    breaks,
  };
  const result = await workshop.screen(candidate);
  if ('dropped' in result || !result.runs) return result;
  const { control, broken } = result.runs;
  const isFailedTest = (id: string) => control.outcomes.get(id) === 'passed';
  return idsWith(broken, 'failed').some(isFailedTest) ? result : { dropped: 'the code no longer loads' };
}

/** One fault from each file in turn. A file is parsed when its first turn comes. */
async function* spread({ tree, layout }: Project, seed: string, isTested: (file: string) => boolean) {
  const texts = await readTexts(tree, layout.tests);
  const tests = new Map(layout.tests.map((path) => [path, texts.get(path) ?? '']));
  async function* mutantsOf(file: string): AsyncGenerator<Mutant> {
    const source = (await readTexts(tree, [file])).get(file)?.replaceAll('\r\n', '\n') ?? '';
    if (source.length > MAX_SOURCE_CHARACTERS) return;
    for (const fault of varied(findFaults(file, source), seed, file)) {
      if (!isTested(file)) return;
      const breaks = replacementsBetween(source, applyFault(source, fault)).map((edit) => ({
        file,
        ...edit,
      }));
      yield { file, breaks, tests: relatedTests(tests, file, fault.within) };
    }
  }
  const queue = seededRandom(seed, 'files').shuffle(layout.sources.filter(canMutate)).map(mutantsOf);
  for (const file of queue) {
    const next = await file.next();
    if (next.done) continue;
    queue.push(file);
    yield next.value;
  }
}

/** Shuffled so that each family gets a turn before any gets another, and no two faults overlap. */
function varied(faults: Fault[], seed: string, file: string): Fault[] {
  const random = seededRandom(seed, file);
  const families = random.shuffle([...new Set(faults.map(({ family }) => family))]);
  const turns = new Map<string, number>();
  const ranked = random.shuffle(faults).map((fault) => {
    const turn = (turns.get(fault.family) ?? 0) + 1;
    turns.set(fault.family, turn);
    return { fault, rank: turn * families.length + families.indexOf(fault.family) };
  });
  const chosen: Fault[] = [];
  for (const { fault } of ranked.sort((a, b) => a.rank - b.rank))
    if (!chosen.some(({ start, end }) => start < fault.end && fault.start < end)) chosen.push(fault);
  return chosen;
}

import { parse } from 'node:path';
import { InputError } from '../../../core/errors.ts';
import { hashValue } from '../../../core/hash.ts';
import { seededRandom } from '../../../core/random.ts';
import { replacementsBetween } from '../../../core/tasks/breaks.ts';
import { holdBack } from '../../../core/tasks/making/held-back.ts';
import { changedLines } from '../../../core/tasks/making/outline.ts';
import { idsWith } from '../../../core/tasks/outcomes.ts';
import { testsLikelyToNotice } from '../../../core/tasks/related-tests.ts';
import { EMPTY_TREE, readTexts } from '../tree.ts';
import type { Candidate } from './candidate.ts';
import { readChanges } from './commit-candidate.ts';
import { applyFault, canMutate, findFaults, type Fault } from './faults.ts';
import { lookAhead, type Source } from './make.ts';
import type { Project } from './project.ts';
import { failingAtStart, type Prover, type Screened } from './prover.ts';

const MAX_SOURCE_CHARACTERS = 300_000;
/** A file whose faults go unnoticed this often in a row is taken to have no tests. */
const MAX_MISSES = 5;

interface Mutant {
  file: string;
  /** The file, and the function in it. */
  place: string;
  tests: string[];
  breaks: { file: string; from: string; to: string }[];
  /** Of one that is combined with others: a test that it fails, which stays in view to show that it is there. */
  symptom?: string | undefined;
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
    async *screen(prover) {
      const { project } = prover;
      const misses = new Map<string, number>();
      const isTested = (file: string) => (misses.get(file) ?? 0) < MAX_MISSES;
      const screenOne = async (mutant: Mutant) => ({
        mutant,
        result: await screen([mutant], prover, seed),
      });
      let group: Mutant[] = [];
      const singles = lookAhead(spread(project, seed, isTested), screenOne, () => prover.stop());
      for await (const { mutant, result } of singles) {
        misses.set(mutant.file, 'dropped' in result ? (misses.get(mutant.file) ?? 0) + 1 : 0);
        if ('dropped' in result || combine === 1) yield result;
        else if (group.push({ ...mutant, symptom: symptomOf(result) }) === combine) {
          yield await screen(group, prover, seed);
          group = [];
        }
      }
    },
    whenExhausted: 'The tests catch no more faults; try another --seed, or `calibrate tasks mine`.',
  };
}

async function screen(group: Mutant[], prover: Prover, seed: string): Promise<Screened> {
  const { head, tree, repository } = prover.project;
  const breaks = group.flatMap((mutant) => mutant.breaks);
  const files = [...new Set(group.map(({ file }) => file))];
  const tests = [...new Set(group.flatMap((mutant) => mutant.tests))].sort();
  const stem = group.length > 1 ? `x${group.length}` : parse(group[0]?.file ?? '').name;
  const candidate: Candidate = {
    name: `mutant-${stem
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, '')
      .slice(0, 24)}-${hashValue(breaks).slice(0, 8)}`,
    origin: `Made by \`calibrate tasks mutate\` with the seed ${JSON.stringify(seed)}.`,
    subject: `${group.length > 1 ? `${group.length} faults` : 'A fault'} in ${group.map(({ place }) => place).join(', ')}`,
    size: {
      files: files.length,
      lines: breaks.reduce((sum, { from, to }) => sum + linesChanged(from, to), 0),
    },
    commit: head,
    tests,
    revert: [],
    hidden: [],
    breaks,
    async holdBack(failing) {
      const whole = await readChanges(EMPTY_TREE, tree, tests);
      const toShow = [...new Set(group.flatMap(({ symptom }) => symptom ?? []))];
      return holdBack(whole, failing, { directory: repository.directory, alikeOnly: false, toShow });
    },
  };
  const result = await prover.screen(candidate);
  if (!('candidate' in result)) return result;
  const { control, broken } = result;
  const isFailedTest = (id: string) => control.outcomes.get(id) === 'passed';
  return idsWith(broken, 'failed').some(isFailedTest) ? result : { dropped: 'the code no longer loads' };
}

function symptomOf(result: Screened): string | undefined {
  return 'candidate' in result
    ? failingAtStart(result.broken, idsWith(result.control, 'passed'))[0]
    : undefined;
}

function linesChanged(from: string, to: string): number {
  const { added, removed } = changedLines(`${from}\n`, `${to}\n`);
  return added.size + removed.size;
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
      const place = fault.within.length > 0 ? `${file} (${fault.within.join('.')})` : file;
      yield { file, place, breaks, tests: testsLikelyToNotice(tests, file, fault.within) };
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

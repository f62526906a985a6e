import { parse } from 'node:path';
import { InputError } from '../../../core/errors.ts';
import { hashValue } from '../../../core/hash.ts';
import { seededRandom } from '../../../core/random.ts';
import { replacementsBetween } from '../../../core/tasks/breaks.ts';
import { holdBack } from '../../../core/tasks/making/held-back.ts';
import { changedLines } from '../../../core/tasks/making/outline.ts';
import { idsWith } from '../../../core/tasks/outcomes.ts';
import { reachingTests, sourcesNamedBy, testsLikelyToNotice } from '../../../core/tasks/related-tests.ts';
import { EMPTY_TREE, readTexts } from '../tree.ts';
import type { Candidate } from './candidate.ts';
import { readChanges } from './commit-candidate.ts';
import { applyFault, canMutate, findFaults, type Fault } from './faults.ts';
import type { Source } from './make.ts';
import type { Project } from './project.ts';
import { failingAtStart } from './prover.ts';

const MAX_SOURCE_CHARACTERS = 300_000;
/** A function, a file or the whole search is given up once so many of its faults in a row went unnoticed. */
const MAX_MISSES = { place: 3, file: 15, all: 40 };

/** With no more test files than this, a fault is put to all that reach it. */
const SMALL_SUITE = 8;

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
    name: 'mutate',
    check({ layout }) {
      if (layout.sources.some(canMutate)) return;
      throw new InputError({
        problem: 'No committed source file is in Python, JavaScript or TypeScript.',
        remedy: 'Use `calibrate tasks mine`, which works in any language.',
      });
    },
    async *attempts(prover) {
      const { project } = prover;
      const outcomes = new Map<string, Promise<object>[]>();
      // It waits for the outcomes that it needs, so that which faults are tried does not depend on the machine.
      const isSpent = async (where: string, most: number) => {
        const last = outcomes.get(where)?.slice(-most) ?? [];
        if (last.length < most) return false;
        for (const outcome of last) if (!isUnnoticed(await outcome)) return false;
        return true;
      };
      const isWorthTrying = async (file: string, place: string) =>
        !(await isSpent(file, MAX_MISSES.file)) && !(await isSpent(place, MAX_MISSES.place));
      let group: Mutant[] = [];
      for await (const mutant of spread(project, seed, combine === 1, isWorthTrying)) {
        if (await isSpent('', MAX_MISSES.all)) return;
        const single = candidateOf([mutant], project, seed);
        const title = `${single.name} ${single.subject}`;
        const note = <Work extends Promise<object>>(work: Work) => {
          for (const where of new Set(['', mutant.file, mutant.place]))
            outcomes.set(where, [...(outcomes.get(where) ?? []), work]);
          return work;
        };
        if (combine === 1) {
          yield { title, outcome: note(prover.prove(single)) };
          continue;
        }
        const caught = await note(prover.screen(single));
        if ('dropped' in caught) yield { title, outcome: caught };
        else if (
          group.push({
            ...mutant,
            symptom: failingAtStart(caught.broken, idsWith(caught.control, 'passed'))[0],
          }) === combine
        ) {
          const combined = candidateOf(group, project, seed);
          yield { title: `${combined.name} ${combined.subject}`, outcome: prover.prove(combined) };
          group = [];
        }
      }
    },
    whenExhausted: 'The tests catch no more faults; try another --seed, or `calibrate tasks mine`.',
  };
}

/** A fault that just one test catches makes no task, but shows that its neighbours may. */
const isUnnoticed = (outcome: object) =>
  'dropped' in outcome && !String(outcome.dropped).startsWith('only one');

function candidateOf(group: Mutant[], { head, tree, repository }: Project, seed: string): Candidate {
  const breaks = group.flatMap((mutant) => mutant.breaks);
  const files = [...new Set(group.map(({ file }) => file))];
  const tests = [...new Set(group.flatMap((mutant) => mutant.tests))].sort();
  const stem = group.length > 1 ? `x${group.length}` : parse(group[0]?.file ?? '').name;
  return {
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
      return holdBack(whole, failing, { directory: repository.directory, toShow });
    },
  };
}

function linesChanged(from: string, to: string): number {
  const { added, removed } = changedLines(`${from}\n`, `${to}\n`);
  return added.size + removed.size;
}

/** One fault from each file in turn, first of those that a test names. A file is parsed when its first turn comes. */
async function* spread(
  { tree, layout }: Project,
  seed: string,
  mayOverlap: boolean,
  isWorthTrying: (file: string, place: string) => Promise<boolean>,
) {
  const texts = await readTexts(tree, layout.tests);
  const tests = new Map(layout.tests.map((path) => [path, texts.get(path) ?? '']));
  const words = new Set([...tests.values()].flatMap((text) => text.match(/\w+/g) ?? []));
  const isSmall = tests.size <= SMALL_SUITE;
  const sources = await readTexts(tree, isSmall ? layout.sources.filter(canMutate) : []);
  const code = new Map([...tests, ...sources].map(([path, text]) => [path, text ?? '']));
  async function* mutantsOf(file: string): AsyncGenerator<Mutant> {
    const reaching = isSmall ? reachingTests([file], layout.tests, code) : [];
    const source = (await readTexts(tree, [file])).get(file)?.replaceAll('\r\n', '\n') ?? '';
    if (source.length > MAX_SOURCE_CHARACTERS) return;
    const isNamed = ({ within }: Fault) => Number(within.some((name) => words.has(name)));
    const { apart, overlapping } = varied(findFaults(file, source), seed, file);
    for (const fault of [...apart, ...(mayOverlap ? overlapping : [])].sort(
      (a, b) => isNamed(b) - isNamed(a),
    )) {
      const place = fault.within.length > 0 ? `${file} (${fault.within.join('.')})` : file;
      if (!(await isWorthTrying(file, place))) continue;
      const breaks = replacementsBetween(source, applyFault(source, fault)).map((edit) => ({
        file,
        ...edit,
      }));
      yield {
        file,
        place,
        breaks,
        tests: [...new Set([...testsLikelyToNotice(tests, file, fault.within), ...reaching])].sort(),
      };
    }
  }
  const files = seededRandom(seed, 'files').shuffle(layout.sources.filter(canMutate));
  const near = new Set(sourcesNamedBy(tests, files));
  for (const some of [[...near], files.filter((file) => !near.has(file))]) {
    const queue = some.map(mutantsOf);
    for (const file of queue) {
      const next = await file.next();
      if (next.done) continue;
      queue.push(file);
      yield next.value;
    }
  }
}

/** Shuffled so that each family gets a turn before any gets another. No two of `apart` overlap. */
function varied(faults: Fault[], seed: string, file: string) {
  const random = seededRandom(seed, file);
  const families = random.shuffle([...new Set(faults.map(({ family }) => family))]);
  const turns = new Map<string, number>();
  const ranked = random.shuffle(faults).map((fault) => {
    const turn = (turns.get(fault.family) ?? 0) + 1;
    turns.set(fault.family, turn);
    return { fault, rank: turn * families.length + families.indexOf(fault.family) };
  });
  const [apart, overlapping]: [Fault[], Fault[]] = [[], []];
  for (const { fault } of ranked.sort((a, b) => a.rank - b.rank))
    (apart.some(({ start, end }) => start < fault.end && fault.start < end) ? overlapping : apart).push(
      fault,
    );
  return { apart, overlapping };
}

import { createHash } from 'node:crypto';

export interface Random {
  /** In [0, 1). */
  uniform(): number;
  below(bound: number): number;
  shuffle<Item>(items: readonly Item[]): Item[];
}

export function normal(random: Random): number {
  return Math.sqrt(-2 * Math.log(1 - random.uniform())) * Math.cos(2 * Math.PI * random.uniform());
}

/**
 * A stream fixed by its key (sfc32, seeded by SHA-256). Registered schedules are replayed from it, so
 * its output must never change.
 */
export function seededRandom(...key: (string | number)[]): Random {
  const seed = createHash('sha256').update(JSON.stringify(key)).digest();
  let a = seed.readInt32BE(0);
  let b = seed.readInt32BE(4);
  let c = seed.readInt32BE(8);
  let counter = seed.readInt32BE(12);

  const uniform = () => {
    const output = (a + b + counter) | 0;
    counter = (counter + 1) | 0;
    a = b ^ (b >>> 9);
    b = (c + (c << 3)) | 0;
    c = (((c << 21) | (c >>> 11)) + output) | 0;
    return (output >>> 0) / 2 ** 32;
  };
  return {
    uniform,
    below: (bound) => Math.floor(uniform() * bound),
    shuffle: (items) =>
      items
        .map((item) => ({ item, rank: uniform() }))
        .sort((x, y) => x.rank - y.rank)
        .map(({ item }) => item),
  };
}

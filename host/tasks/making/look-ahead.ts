/** Fixed, since what is tried next depends on earlier results and must not depend on the machine. */
const WIDTH = 2;

/** Works on the next items while the caller handles a result. Results keep the order of their items. */
export async function* lookAhead<Item, Result>(
  items: AsyncIterable<Item> | Iterable<Item>,
  work: (item: Item) => Promise<Result>,
  stop: () => void,
): AsyncGenerator<Result> {
  const pending: Promise<Result>[] = [];
  try {
    for await (const item of items) {
      const result = work(item);
      result.catch(() => {}); // It is thrown when its turn comes.
      pending.push(result);
      if (pending.length === WIDTH) yield await (pending.shift() ?? result);
    }
    while (pending.length > 0) yield await (pending.shift() as Promise<Result>);
  } finally {
    if (pending.length > 0) stop();
    await Promise.allSettled(pending);
  }
}

/** A session that is silent for longer counts as closed until its next record. */
export const IDLE_MINUTES = 30;

/** The most sessions that were active at one moment, given the times of each one's records. */
export function mostAtOnce(sessions: Iterable<number[]>): number {
  const changes: [at: number, change: 1 | -1][] = [];
  for (const times of sessions) {
    const sorted = Float64Array.from(times).sort();
    const apart = (a = -Infinity, b = Infinity) => b - a > IDLE_MINUTES * 60_000;
    sorted.forEach((at, index) => {
      if (apart(sorted[index - 1], at)) changes.push([at, 1]);
      if (apart(at, sorted[index + 1])) changes.push([at, -1]);
    });
  }
  let open = 0;
  let most = 0;
  for (const [, change] of changes.sort((a, b) => a[0] - b[0] || b[1] - a[1]))
    most = Math.max(most, (open += change));
  return most;
}

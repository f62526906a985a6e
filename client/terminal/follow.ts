import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { oneLine } from '../../core/printable.ts';
import { ProgressEvent } from '../../core/run/run.ts';
import { duration } from '../../core/text.ts';
import type { Run } from '../../host/run/run.ts';
import { parseJsonLines } from '../../host/system/files.ts';
import { lineSplitter } from '../../host/system/lines.ts';
import { PREPARED } from '../../host/system/results.ts';
import { note, print } from './output.ts';
import { createStatusLine } from './prompts.ts';

const REFRESH_MS = 200;

/** Shows a run's progress from here on, whichever process works on it. With `quiet`, stdout is left alone. */
export async function following<Result>(
  run: Run,
  quiet: boolean,
  work: () => Promise<Result>,
): Promise<Result> {
  const prefix = run.record().rehearsal ? 'REHEARSAL ' : '';
  // The quick run's are a contract. In a longer run they would come before anything that the user needs.
  const showsMarkers = run.record().rule === 'quick' || run.id === PREPARED;
  const status = createStatusLine();
  const fd = openSync(run.path('progress.jsonl'), 'a+');
  let position = fstatSync(fd).size;
  let activity: ProgressEvent | undefined;

  const draw = () => {
    if (!activity) return;
    const elapsed = duration((Date.now() - (activity.since_ms ?? Date.now())) / 1000);
    status.show(`${prefix}${activity.text}`, [activity.detail, elapsed].filter(Boolean).join(', '));
  };
  const lines = lineSplitter((line) => {
    const [event] = parseJsonLines(line, ProgressEvent);
    // Off a terminal, each turn of trials that run side by side would print its trial's line again.
    if (event?.detail && !process.stderr.isTTY) return;
    if (event?.kind === 'activity') activity = event;
    else if (event && (event.kind !== 'marker' || showsMarkers)) {
      status.clear();
      if (event.kind === 'marker' && !quiet) print(oneLine(event.text));
      else note(`${prefix}${oneLine(event.text)}`);
    }
    draw();
  });
  const refresh = () => {
    const chunk = Buffer.alloc(Math.max(0, fstatSync(fd).size - position));
    position += readSync(fd, chunk, { position });
    lines.push(chunk);
    draw();
  };

  const timer = setInterval(refresh, REFRESH_MS);
  try {
    return await work();
  } finally {
    clearInterval(timer);
    refresh();
    status.clear();
    closeSync(fd);
  }
}

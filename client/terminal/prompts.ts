import { InputError } from '../../core/errors.ts';
import { printable } from '../../core/printable.ts';

export function canPrompt(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY);
}

/** Asks a yes-or-no question. Without a terminal the answer has to come from `--yes`. */
export async function confirm(question: string): Promise<boolean> {
  if (!canPrompt()) {
    throw new InputError({
      problem: `There is no terminal to ask: ${question}`,
      remedy: 'Add --yes to agree.',
    });
  }
  const prompts = await import('@clack/prompts');
  return (
    (await prompts.confirm({ message: printable(question), initialValue: false, output: process.stderr })) ===
    true
  );
}

/** Aborted by Ctrl-C, a closed terminal or a service manager. A second Ctrl-C ends the process at once. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(signal, function abort() {
      controller.abort();
      // Not before every listener has run: execa's ends the process when it finds itself the only one.
      setImmediate(() => process.off(signal, abort));
    });
  }
  return controller.signal;
}

export interface StatusLine {
  /** `detail` changes often, so it is shown only on a terminal. */
  show(headline: string, detail?: string): void;
  /** Call before printing anything else. */
  clear(): void;
}

/** One line on stderr that is redrawn on a terminal, and elsewhere printed whenever its headline changes. */
export function createStatusLine(): StatusLine {
  const live = process.stderr.isTTY && process.env['TERM'] !== 'dumb';
  let last = '';
  const clear = () => {
    if (live) process.stderr.write('\r\u001B[2K');
  };
  return {
    clear,
    show(headline, detail) {
      const text = printable(live && detail ? `${headline}  ${detail}` : headline).replaceAll('\n', ' ');
      clear();
      if (live) process.stderr.write(text.slice(0, (process.stderr.columns || 80) - 1));
      else if (text !== last) process.stderr.write(`${text}\n`);
      last = text;
    },
  };
}

// Loading the libraries costs more than most commands do. So a process that has them loaded is used again, and the
// product's own code is evaluated afresh in it, so that no command remembers an earlier one.
import { fork, type ChildProcess } from 'node:child_process';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { inject } from 'vitest';
import { CALIBRATE, type Command, type Ended } from './user.ts';

type Message = { stream: 'stdout' | 'stderr'; text: string } | { exitCode: number };

const idle = new Set<ChildProcess>();

function takeProcess(): ChildProcess {
  const [waiting] = idle;
  if (waiting && idle.delete(waiting)) return waiting;
  const child = fork(join(import.meta.dirname, 'warm-process.cjs'), [inject('warmBundle'), CALIBRATE], {
    env: {},
    execArgv: [],
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  });
  return child.on('exit', () => idle.delete(child));
}

export function startWarm(args: string[], cwd: string, env: Record<string, string>): Command {
  const child = takeProcess();
  const output = { stdout: '', stderr: '' };
  const stderr = new PassThrough();
  let ended: Ended | undefined;

  const result = new Promise<Ended>((resolve) => {
    const hear = (stream: keyof typeof output, text: string) => {
      output[stream] += text;
      if (stream === 'stderr') stderr.write(text);
    };
    const onCrashReport = (chunk: Buffer) => hear('stderr', chunk.toString());
    const onEnd = (exitCode: number | null, signal?: string | null) => {
      child.off('message', onMessage).off('close', onEnd).stderr?.off('data', onCrashReport);
      stderr.end();
      const printed = (stream: keyof typeof output) => output[stream].replace(/\n$/, '');
      ended = {
        stdout: printed('stdout'),
        stderr: printed('stderr'),
        exitCode: exitCode ?? undefined,
        signal: signal ?? undefined,
      };
      resolve(ended);
    };
    const onMessage = (message: Message) => {
      if ('stream' in message) return hear(message.stream, message.text);
      onEnd(message.exitCode);
      idle.add(child);
    };
    child.on('message', onMessage).on('close', onEnd).stderr?.on('data', onCrashReport);
    child.send({ args, cwd, env });
  });

  const kill = (signal?: NodeJS.Signals) => !ended && child.kill(signal);
  return Object.defineProperty(Object.assign(result, { stderr, kill, exitCode: null }), 'exitCode', {
    get: () => ended?.exitCode ?? null,
  });
}

import { basename, resolve } from 'node:path';
import { parse } from 'shell-quote';

/** A file that a command runs: a full path, or a bare name that the shell looks for on PATH. */
export type Runnable = { path: string } | { program: string };

const UNKNOWN = '\0';
const SEPARATORS = new Set([';', '&', '&&', '||', '|', '|&', '(', ')']);
const PREFIX = /^(?:\w+=|(?:[{!]|if|then|else|elif|do|while|until|time|exec|env|nohup|\/usr\/bin\/env)$)/;
const INTERPRETER =
  /^(?:\.|source|(?:ba|z|da|fi)?sh|node|tsx|ts-node|bun|deno|npx|uv|python[\d.]*|ruby|perl|php|osascript)$/;
const INLINE_CODE = /^(?:-\w*[cemp]|--eval|--print|--directory|--project)$/;
const SCRIPT_NAME = /\.(?:sh|bash|zsh|fish|py|[cm]?[jt]s|rb|pl|php|scpt)$/;
const BUILT_IN = new Set(
  `. : [ [[ alias case cd command echo eval exit export false for function kill local printf read return set
  source test trap true type ulimit umask unset wait`.split(/\s+/),
);

/**
 * What a shell command would run, as far as its text says. Whatever depends on an unknown folder or variable,
 * or on another command's output, is left out: a file is never called missing on a guess.
 */
export function runnablesOf(
  command: string,
  cwd: string | undefined,
  variables: Record<string, string | undefined>,
): Runnable[] {
  if (/`|\$\(|<</.test(command)) return [];
  const found: Runnable[] = [];
  let folder = cwd ?? `/${UNKNOWN}`;
  const locate = (word: string) => {
    const path = word.replace(/^~(?=\/|$)/, () => variables['HOME'] ?? UNKNOWN);
    return path.includes(UNKNOWN) ? `/${UNKNOWN}` : resolve(folder, path);
  };

  for (const [index, words] of simpleCommands(command, variables).entries()) {
    const [program, ...rest] = words.slice(words.findIndex((word) => !PREFIX.test(word)));
    if (program === undefined || PREFIX.test(program)) continue;
    if (program === 'cd') folder = locate(rest[0] ?? '~');
    else if (program.includes('/')) found.push({ path: locate(program) });
    // Later commands may be guarded by a test, or be functions, or follow a change to PATH.
    else if (index === 0 && program === words[0] && !BUILT_IN.has(program)) found.push({ program });

    if (!INTERPRETER.test(basename(program))) continue;
    const script = rest.find((word) => INLINE_CODE.test(word) || isScript(word));
    if (script && isScript(script)) found.push({ path: locate(script) });
  }
  return found.filter((runnable) => !Object.values(runnable).join('').includes(UNKNOWN));
}

function isScript(word: string): boolean {
  return !word.startsWith('-') && (SCRIPT_NAME.test(word) || /^(?:~|\.{0,2})\/./.test(word));
}

function simpleCommands(command: string, variables: Record<string, string | undefined>): string[][] {
  const commands: string[][] = [[]];
  let redirected = false;
  try {
    const oneLine = command.replaceAll('\\\n', ' ').replaceAll('\n', ' ; ');
    for (const token of parse(oneLine, (name) => (name === '' ? '$' : (variables[name] ?? UNKNOWN)))) {
      if (typeof token === 'object' && 'comment' in token) break;
      if (typeof token === 'object' && SEPARATORS.has(token.op)) commands.push([]);
      else if (typeof token === 'object' && token.op !== 'glob') redirected = true;
      else if (redirected) redirected = false;
      else commands.at(-1)?.push(typeof token === 'string' ? token : UNKNOWN);
    }
  } catch {
    return [];
  }
  return commands;
}

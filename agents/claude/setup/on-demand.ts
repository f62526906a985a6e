// Instructions that the client loads once the model touches a matching file: a subfolder's CLAUDE.md, and a rule with
// `paths`. A restricted client loads neither, and any other would heed the settings and hooks in the workspace. So they
// are found here, and handed over when the client reports a tool call on its own input and output, which runs no program.
import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { execaSync } from 'execa';
import ignore from 'ignore';
import picomatch from 'picomatch';
import { parse } from 'shell-quote';
import { globSync } from 'tinyglobby';
import * as z from 'zod';
import type { OnDemand } from '../../../core/setup/parts.ts';
import { readOrWarn, readUserText } from '../../../host/system/files.ts';
import { GIT_ENV } from '../../../host/system/git.ts';
import { isWithin } from '../../../host/system/paths.ts';
import { composeClaudeMd } from '../claude-md/compose.ts';
import { openImport } from '../claude-md/load.ts';
import { claudeConfigDir } from '../paths.ts';
import type { Callbacks } from '../session/environment.ts';
import { readFrontMatter } from './front-matter.ts';
import type { LoadedSetup } from './loaded.ts';
import { ancestorsOf, repositoryOf } from './servers.ts';

export interface OnDemandText extends OnDemand {
  text: string;
}

const Patterns = z.union([z.array(z.string()), z.string().transform((one) => [one])]).catch([]);

/** The files of either kind in a project, less those that the user's settings exclude. */
export function findOnDemand({ files, settings }: LoadedSetup, projectDir: string) {
  const rulesOf = (claudeDir: string, folder: string) =>
    globSync('rules/**/*.md', { cwd: claudeDir, absolute: true }).map((path) => ({ path, folder }));
  const usesAgentsMd = !files.some(({ type, path }) => type !== 'User' && /\/CLAUDE[\w.]*$/.test(path));
  const inSubfolders = globInSubfolders(projectDir, [
    'CLAUDE{,.local}.md',
    '.claude/CLAUDE.md',
    '.claude/rules/**/*.md',
    ...(usesAgentsMd ? ['AGENTS.md'] : []),
  ]).filter(({ path, folder }) => basename(path) !== 'AGENTS.md' || !existsSync(join(folder, 'CLAUDE.md')));
  const rules = [
    ...rulesOf(claudeConfigDir(), projectDir),
    ...ancestorsOf(projectDir).flatMap((folder) => rulesOf(join(folder, '.claude'), folder)),
  ];

  const isExcluded = picomatch(Patterns.parse(settings['claudeMdExcludes']).filter(Boolean), { dot: true });
  const seen = new Set(files.flatMap(({ path }) => (existsSync(path) ? realpathSync(path) : [])));
  return [...rules, ...inSubfolders].flatMap((file) => {
    const real = realpathSync(file.path);
    if (isExcluded(file.path) || seen.has(real)) return [];
    seen.add(real);
    const read = readOrWarn(() => readInstructions(file.path, projectDir));
    if (!read?.text.trim() || (!read.paths && rules.includes(file))) return [];
    return { ...file, ...read };
  });
}

/** Files that lie in a subfolder or in its `.claude`. No task has a folder that git ignores. */
export function globInSubfolders(projectDir: string, names: string[]): { path: string; folder: string }[] {
  const found = globSync(
    names.map((name) => `*/**/${name}`),
    { cwd: projectDir, deep: 10, ignore: ['**/{node_modules,vendor,target,venv}/**', 'tasks/*/**'] },
  ).map((name) => ({
    path: join(projectDir, name),
    folder: join(projectDir, /^(.*?)\/\.claude\//.exec(name)?.[1] ?? dirname(name)),
  }));
  if (found.length === 0) return [];
  const { stdout, failed } = execaSync('git', ['check-ignore', '--stdin', '-z'], {
    cwd: projectDir,
    env: { ...GIT_ENV, GIT_LITERAL_PATHSPECS: undefined },
    input: found.map(({ folder }) => join(folder, 'any-file')).join('\0'),
    reject: false,
  });
  const ignored = new Set(failed ? [] : stdout.split('\0').map((path) => dirname(path)));
  return found.filter(({ folder }) => !ignored.has(folder)).sort((a, b) => (a.path < b.path ? -1 : 1));
}

function readInstructions(path: string, projectDir: string): Pick<OnDemandText, 'text' | 'paths'> {
  const markdown = readUserText(path);
  const written = path.includes('/rules/') ? readFrontMatter(markdown).fields.get('paths')?.value : [];
  const paths = Patterns.parse(written)
    .flatMap((list) => list.split(/,(?![^{]*\})/))
    .flatMap((pattern) => expandBraces(pattern.trim()))
    .map((pattern) => pattern.replace(/\/\*\*$/, ''))
    .filter(Boolean);
  const text = composeClaudeMd({ path: realpathSync(path), text: markdown }, [], (mention, from) => {
    const imported = openImport(mention, from);
    // The client asks the user before a repository's file may import one from outside it.
    const isOutside = imported && isWithin(projectDir, path) && !isWithin(projectDir, imported.path);
    return isOutside ? undefined : imported;
  });
  return { text, ...(paths.length > 0 && { paths }) };
}

function expandBraces(pattern: string): string[] {
  const [, before, choices, after] = /^([^{]*)\{([^}]+)\}(.*)$/.exec(pattern) ?? [];
  return choices?.split(',').flatMap((choice) => expandBraces(before + choice.trim() + after)) ?? [pattern];
}

/** Of a longer answer the model would see only the start, so a long text is spread over several. */
const ANSWER_CHARACTERS = 9500;
const MOST_ANSWERS_TO_A_CALL = 20;

const Call = z.object({
  type: z.literal('control_request'),
  request_id: z.string(),
  request: z.object({
    subtype: z.literal('hook_callback'),
    input: z
      .object({
        cwd: z.string(),
        agent_id: z.string().optional(),
        tool_input: z
          .object({ file_path: z.string(), notebook_path: z.string(), command: z.string() })
          .partial(),
      })
      .optional()
      .catch(undefined),
  }),
});
type ToolUse = NonNullable<z.infer<typeof Call>['request']['input']>;

/** Gives each text once to the model and once to each subagent. The workspace stands for the user's repository. */
export function onDemandCallbacks(
  texts: OnDemandText[],
  workspaceDir: string,
  projectDir: string,
): Callbacks {
  const repository = repositoryOf(projectDir) ?? projectDir;
  const readers = new Map<string | undefined, { unsent: OnDemandText[]; due: string }>();
  const nextPiece = (use: ToolUse) => {
    const reader = readers.get(use.agent_id) ?? { unsent: texts, due: '' };
    const touched = filesOf(use)
      .filter((file) => isWithin(workspaceDir, file))
      .map((file) => join(repository, relative(workspaceDir, file)));
    const loaded = reader.unsent.filter((text) => touched.some((file) => appliesTo(text, file)));
    const due = reader.due + loaded.map(({ text }) => `${text}\n`).join('');
    const end = due.length > ANSWER_CHARACTERS ? due.lastIndexOf('\n', ANSWER_CHARACTERS) : due.length;
    const piece = due.slice(0, end > ANSWER_CHARACTERS / 2 ? end : ANSWER_CHARACTERS);
    const unsent = reader.unsent.filter((text) => !loaded.includes(text));
    readers.set(use.agent_id, { unsent, due: due.slice(piece.length) });
    return piece.trim();
  };
  const characters = texts.reduce((sum, { text }) => sum + text.length + 1, 0);
  const answers = Math.min(Math.ceil((2 * characters) / ANSWER_CHARACTERS), MOST_ANSWERS_TO_A_CALL);
  const hookCallbackIds = Array.from({ length: answers }, (_, index) => String(index));
  return {
    hooks: { PreToolUse: [{ matcher: 'Read|Edit|Write|NotebookEdit|Bash', hookCallbackIds }] },
    answer(line) {
      const call = line.includes('"hook_callback"') ? Call.safeParse(parseOrNull(line)).data : undefined;
      if (!call) return undefined;
      const additionalContext = call.request.input && nextPiece(call.request.input);
      const response = additionalContext
        ? { hookSpecificOutput: { hookEventName: 'PreToolUse', additionalContext } }
        : {};
      const { request_id } = call;
      return `${JSON.stringify({ type: 'control_response', response: { subtype: 'success', request_id, response } })}\n`;
    },
  };
}

function appliesTo({ folder, paths }: OnDemand, file: string): boolean {
  const inside = relative(folder, file);
  return ignore.isPathValid(inside) && (!paths || ignore().add(paths).ignores(inside));
}

const READING_PROGRAM = /^(cat|head|tail|nl|grep|rg|sed)$/;

/** A command counts only if all that it does is read files that it names. */
function filesOf({ cwd, tool_input: { file_path, notebook_path, command } }: ToolUse): string[] {
  if (command === undefined)
    return [file_path ?? notebook_path ?? []].flat().map((file) => resolve(cwd, file));
  try {
    const [program = '', ...words] = z.array(z.string()).parse(parse(command));
    if (!READING_PROGRAM.test(program) || (program === 'sed' && !words.includes('-n'))) return [];
    const isFile = (path: string) => existsSync(path) && statSync(path).isFile();
    return words.map((word) => resolve(cwd, word)).filter(isFile);
  } catch {
    return [];
  }
}

function parseOrNull(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return null;
  }
}

/** What was asked for, in the words of whoever asked. */
export interface Request {
  kind: 'session' | 'commit-message' | 'model-written';
  text: string;
}

/** Words that could stand in any request, and so say nothing about this one. */
const EMPTY_WORDS = new Set(
  `a about add added adds again ahead all also an and any are as at based be both bug bugs but by can case cases change
  changed changes check code comments commit continue correct correctly could cve did do does done enhance error fail failing feat
  feature fine first fix fixed fixes fixing for from function go good great has have how i if implement improve
  improved in into is issue issues it its just let lets logic look looks make me method minor more my new next no not
  now of ok okay on one option or our pass patch plan please plugin pr problem proceed proper properly push review right run
  sec second security see should small so some sounds still stuff support sure test tests thank thanks that the them then there
  these thing things this those to too try up update updated updates use want was we what when why wip with work works
  would yeah yep yes you your`.split(/\s+/),
);

/** The words of a text that tell it from others, with names cut into their parts. */
export function tellingWords(text: string): Set<string> {
  const words = text
    .replace(/https?:\/\/\S+/g, ' ')
    .replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')
    .toLowerCase()
    // Chinese and Japanese have no spaces, and about two characters to a word.
    .match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]{1,2}|\p{L}{2,}/gu);
  return new Set(words?.filter((word) => !EMPTY_WORDS.has(word)));
}

/** "Yes, do it", "commit that" and "fix the bug" ask for nothing that could be done without the talk around them. */
export function isRequest(text: string): boolean {
  return tellingWords(text).size >= 2;
}

const TRAILER =
  /^([\w-]+-(by|id|to)|refs?|see|cc|pr-url|claude-session):\s|Generated with \[?Claude|^-{3,}$|^\(cherry picked/i;
const REFERENCE =
  /[ ,]*\(?\b(clos(e[sd]?|ing)|fix(e[sd])?|resolve[sd]?|refs?):? +((#\d+|https?:\S+)( *, *| and | )?)+\)?\.?| *\(#\d+\)| *\{(issue|pr)\}`\d+`| *:(issue|pr):`\d+`/gi;
const KIND = /^\w+(\([^)]*\))?!?: +/;

/** A commit's message in paragraphs, less its trailers and its links to issues that a trial cannot open. */
function paragraphsOf(message: string): string[] {
  const lines = message.split(/\r?\n/).filter((line) => !TRAILER.test(line.trim()));
  const paragraphs = lines
    .join('\n')
    .replace(REFERENCE, '')
    .split(/\n\s*\n/)
    .map((paragraph) => paragraph.trim());
  const seen = new Set<string>();
  return paragraphs.filter((paragraph) => {
    const key = paragraph
      .replace(KIND, '')
      .replace(/^[*-] +/, '')
      .toLowerCase();
    return /\p{L}/u.test(paragraph) && !seen.has(key) && seen.add(key);
  });
}

/** A squashed pull request lists its commits, a paragraph each. They tell how the work went, and not what was wanted. */
function withoutSquashedCommits(message: string): string {
  const list = /\n\s*\n(\* .*)(\n\s*\n|\s*$)/.exec(message);
  const isSquash = /^.*\([#!]\d+\)\s*\n/.test(message) || (message.match(/\n\s*\n\* /g)?.length ?? 0) > 1;
  return list && isSquash ? message.slice(0, list.index) : message;
}

/** These say that something was wrong or is now better, and not what it should do. */
const VAGUE =
  /^(fix(e[sd])?|improve[sd]?|enhance[sd]?|update[sd]?|polish|tweak|adjust|correct|rework|better|change[sd]?)\b/i;
const BEHAVIOUR =
  /\b(when|if|instead|should|so that|no longer|not|only|unless|without|rather than|even|returns?|to (be|get|use|accept|allow))\b|n't\b/i;
/** So many telling words describe a change whatever they are. */
const AMPLE_WORDS = 14;

/** Whether somebody who reads only this could know what the code should do. */
export function describesChange(message: string): boolean {
  const text = paragraphsOf(withoutSquashedCommits(message)).join('\n');
  const words = tellingWords(text.replace(KIND, '')).size;
  if (words >= AMPLE_WORDS) return true;
  return words >= 3 && (!VAGUE.test(text.replace(KIND, '')) || BEHAVIOUR.test(text));
}

/** How large a change a few words can stand for, and how many tests a longer request can. */
const MOST = { lines: 50, testsOfBrief: 8, tests: 24 };

/** Whether a request leaves too much open, for a change of so many `lines` that makes so many `tests` pass. */
export function saysTooLittle(text: string, lines: number, tests: number): boolean {
  const isBrief = tellingWords(text.replace(KIND, '')).size < AMPLE_WORDS;
  return isBrief ? lines > MOST.lines || tests > MOST.testsOfBrief : tests > MOST.tests;
}

const SECRETS = [
  /-----BEGIN [A-Z ]*PRIVATE KEY/,
  /\b(sk|pk|rk)[-_](ant|live|test|proj)?[-_]?[\w-]{20,}|\b(gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|hf_|AIza)[\w-]{16,}/,
  /\b(AKIA|ASIA)[A-Z\d]{16}\b|\beyJ[\w-]{10,}\.[\w-]{10,}/,
  /:\/\/[^\s/:@]*:[^\s/@]+@|\b(Bearer|Basic) (?=\S*[\d=])[\w.+/=-]{12,}|hooks\.slack\.com\/\S+/,
  /(pass(word|wd|phrase)|_pass|pwd|secret|token|credentials?|(api|access|private|secret)[ _-]?key)["']?\s*(=|:|\bis\b)\s*(["'][^\s"']{6,}["']|(?=\S*[\d!@#$%])[^\s"']{6,})/i,
  // Where a value is plainly being set, it need not look random.
  /(PASS(WORD|WD|PHRASE)|(?<![A-Z])PASS(?!:)|_PWD|SECRET|TOKEN|(API|ACCESS|PRIVATE|SECRET)_?KEY)["']?\s*[=:]\s*["']?(?!true|false|null|None|process\.|os\.)[^\s"'`$<{]{4,}/,
  /(pass(word|wd|phrase)|_pass|secret)=(?!true|false|null|none)[\w!@#%+/-]{4,}/i,
  /--([\w-]+-)?(pass(word|wd|phrase)?|secret|token|api-?key)(=| +(?!(option|argument|parameter|switch|should|instead|without)s?\b))["']?[^\s"'`$<-][^\s"']{5,}/,
  /(^|\s)(-u *|--(proxy-)?user[ =]+)["']?(?!\d+:\d)[\w.@-]+:[^\s"'$<]/,
  /\bAuthorization["']?\s*[:=]\s*["']?(\w+ +)?(?=\S*[\d=])[\w.+/=-]{8,}/i,
  // A long run of both cases and digits, or of hexadecimal digits that is not as long as a commit's id.
  /(?<![\w+/-])(?=[\w+-]*\d[\w+-]*\d)(?=[\w+-]*[a-z])(?=[\w+-]*[A-Z])[A-Za-z\d+]{24,}|\b(?![\da-f]{40}\b)[\da-f]{32,}\b/,
];

export function seemsToHoldSecret(text: string): boolean {
  return SECRETS.some((pattern) => pattern.test(text));
}

/** A longer one is mostly a pasted log or file. */
const MAX_CHARACTERS = 8000;

/** Why what a user typed cannot be a prompt, worded to follow "it"; or undefined if it can. */
export function faultOfTyped(text: string, quotesFix: (text: string) => boolean): string | undefined {
  if (text.length > MAX_CHARACTERS) return 'is too long';
  if (seemsToHoldSecret(text)) return 'seems to hold a secret';
  if (quotesFix(text)) return 'holds lines of the fix';
  if (/\[(Image|Pasted text)\b[^\]]*\]/.test(text)) return 'points to an image or a text that was not kept';
  return tellingWords(text).size < 3 ? 'does not say what to do' : undefined;
}

const HEADING = /^(#|[-=~]{3,}|\[?(unreleased|version|released|v?\d+\.\d))/i;

/** The words of the lines that a commit adds to a changelog, a changeset or a news fragment. */
export function entryOf(lines: string[]): string[] {
  // A changeset begins with the packages that it bumps.
  const body =
    lines[0] === '---' && lines.includes('---', 1) ? lines.slice(lines.indexOf('---', 1) + 1) : lines;
  return [...body.filter((line) => !HEADING.test(line)), ''];
}

/** A commit's message and its entry in the changelog, less what quotes the fix, if the rest describes the change. */
export function requestOfMessage(
  message: string,
  entry: string[],
  quotesFix: (text: string) => boolean,
): Request | undefined {
  const paragraphs = paragraphsOf(`${withoutSquashedCommits(message)}\n\n${entry.join('\n')}`);
  const text = paragraphs.filter((each) => !quotesFix(each) && !seemsToHoldSecret(each)).join('\n\n');
  // A vague subject takes nothing from an entry that was written for users.
  const note = paragraphsOf(entry.join('\n'))
    .filter((each) => text.includes(each))
    .join('\n');
  const isUsable = text.length <= MAX_CHARACTERS && [text, note].some(describesChange) && !quotesFix(text);
  return isUsable ? { kind: 'commit-message', text } : undefined;
}

/** A commit whose requests are looked for. Times are in milliseconds. */
export interface SoughtCommit {
  id: string;
  parentAuthoredAt: number;
  authoredAt: number;
  committedAt: number;
  /** The lines that it adds to each source file, by its path from the repository's top. */
  added: Map<string, string[]>;
}

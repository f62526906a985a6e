import { describe, expect, it } from 'vitest';
import { fixQuoteFinder, isMostlyTexts, needsOf } from '../../../core/tasks/making/fairness.ts';
import { holdBack } from '../../../core/tasks/making/held-back.ts';
import { changedLines, partOf, type ChangedFile } from '../../../core/tasks/making/outline.ts';
import { outlineOf } from '../../../host/tasks/making/syntax.ts';

function change(path: string, text: string, oldText = ''): ChangedFile {
  const outlines = { outline: outlineOf(path, text), oldOutline: outlineOf(path, oldText) };
  return { path, text, oldText, ...outlines, ...changedLines(oldText, text) };
}
const given = (source: ChangedFile, test: ChangedFile) => needsOf([source], [test]).map(({ text }) => text);
const isPrivate = (source: ChangedFile, test: ChangedFile) =>
  needsOf([source], [test]).some((need) => need.isPrivate);

describe('a prompt gives what the hidden tests need, and no more', () => {
  it('in Python', () => {
    const old = 'class Cart:\n    def __init__(self, items):\n        self.items = items\n';
    const fix = `class Cart:
    def __init__(self, items, limit=None):
        self.items = items
        self.spare = limit

    def add(
        self,
        item: str,  # what to add
    ) -> int:
        """Says "never quoted"."""
        result = _count(self.items)
        raise ValueError(f"{item!r} is over the limit " f"of {self.spare + 1}")

def _count(items): return len(items)
def untested(): return "another text"
`;
    const test = `def test_add():
    result = Cart([], limit=1)
    with raises(ValueError, match=r"is over the \\w+"):
        result.add("never quoted")
    assert result.spare == 1
`;
    expect(given(change('cart.py', fix, old), change('test_cart.py', test))).toEqual([
      '`def __init__(self, items, limit=None)` (in Cart, cart.py)',
      '`def add(self, item: str) -> int` (in Cart, cart.py)',
      'The name `spare`',
      'The text `{item!r} is over the limit of {…}`',
    ]);
  });

  it('in JavaScript and TypeScript', () => {
    const fix = `const limit = 3;
export const clip = (text: string, options?: Options): string => {
  if (options.strict) throw new Error('Too long: ' + text.length + ' characters');
};
export default (proto) => {
  proto.shout = function (times) { return 1024; };
};`;
    const test = `import { clip } from '../src/clip.ts';
it('clips', () => {
  expect(() => clip('a', { strict: true, limit: 1024 })).toThrow(/Too long/);
  word.shout(2);
});`;
    expect(given(change('src/clip.ts', fix), change('test/a.test.ts', test))).toEqual([
      'The new module src/clip.ts',
      '`clip = (text: string, options?: Options): string` (in src/clip.ts)',
      '`proto.shout = function (times)` (in src/clip.ts)',
      'The name `strict`',
      'The text `Too long: {text.length} characters`',
      'The number 1024',
    ]);
  });

  it('in Go', () => {
    const fix = `package flag
import "encoding/hex"
type Set struct { Strict bool }
type timeValue struct { value int }
func (t *timeValue) String() string { return "" }
func (s *Set) Time(name string) (*Time, error) {
  return nil, fmt.Errorf("no flag is called %q", name)
}`;
    const test = `package flag
import "encoding/hex"
func TestTime(t *testing.T) {
  row := struct{ value string }{}
  _, err := (&Set{Strict: true}).Time(row.value)
  if err.String() != \`no flag is called "a"\` { t.Fail() }
}`;
    expect(given(change('time.go', fix), change('time_test.go', test))).toEqual([
      '`type Set struct` (in time.go)',
      '`Strict bool` (in Set, time.go)',
      '`func (s *Set) Time(name string) (*Time, error)` (in time.go)',
      'The text `no flag is called %q`',
    ]);
  });

  it('in Rust, whose tests are in the source file', () => {
    const old = 'pub fn old() {}\n';
    const file = change(
      'src/lib.rs',
      `${old}pub enum Fault { Empty }
pub fn dice(a: &str) -> Result<f64, Fault> {
    Ok(helper(a))
}
fn helper(a: &str) -> f64 { 0.75 }
#[cfg(test)]
mod tests {
    #[test]
    fn empty() { assert_eq!(dice(""), Err(Fault::Empty)); }
}
`,
      old,
    );
    expect(given(partOf(file, 'source'), partOf(file, 'tests'))).toEqual([
      '`pub enum Fault` (in src/lib.rs)',
      '`Empty` (in Fault, src/lib.rs)',
      '`pub fn dice(a: &str) -> Result<f64, Fault>` (in src/lib.rs)',
    ]);
  });
});

it.each([
  ['a.py', 'def _rate(): pass', 'from a import _rate'],
  ['a.py', 'def _rate(): pass', 'mock.patch("a._rate")'],
  ['a.py', 'def f(self):\n    self._seen = 1', 'assert thing._seen'],
  ['_compat.py', 'MAC = 1', 'from _compat import MAC'],
  ['a.ts', 'class A { private rate() {} }', '(a as any).rate()'],
  ['a.go', 'package a\nfunc newValue() {}', 'package a\nfunc TestA() { newValue() }'],
  ['a.rs', 'pub(crate) fn rate() {}', 'fn t() { assert!(rate()); }'],
])('sees that a test of %s reaches for a private name: %s', (path, fix, test) => {
  expect(isPrivate(change(path, fix, '\n'), change(`test_${path}`, test))).toBe(true);
  expect(isPrivate(change(path, fix, fix), change(`test_${path}`, test))).toBe(false);
});

it.each([
  ['a.py', 'def total(items, token): pass', 'def total(items, token=None): pass'],
  ['a.py', 'def total(items): pass', 'async def total(items): pass'],
  ['a.js', 'export function total(items, token) {}', 'export function total(items, token = null) {}'],
  [
    'a.ts',
    'export function total(items, token: string) {}',
    'export function total(items, token?: string) {}',
  ],
  ['a.ts', 'export function total(items, token: string) {}', "export function total(items, token = '') {}"],
])('gives a signature of %s that was `%s`', (path, old, fix) => {
  expect(given(change(path, fix, old), change(`test_${path}`, 'total([2])'))).toEqual([
    `\`${fix.replace(/^export |: pass$| \{\}$/g, '')}\` (in ${path})`,
  ]);
});

it('takes a template for a body, and a translation for a table of texts', () => {
  const script = change(
    'a.py',
    `SCRIPT = """Register the completer\n${'a line of it\n'.repeat(30)}"""\n`,
    '\n',
  );
  const test = change('test_a.py', 'assert "Register the completer" in out');
  expect(needsOf([script], [test])).toMatchObject([{ isBody: true }]);
  expect(isMostlyTexts([script])).toBe(false);
  expect(isMostlyTexts([change('sv.js', "export default {\n  am: 'fm',\n  pm: 'em',\n}\n")])).toBe(true);
});

it('finds a line of the fix in a text however it is spaced, but lets a signature or a message pass', () => {
  const fix = `def shipping(total, limit):
    # Free from the limit upwards.
    if total >= limit * 2:
        raise Error(
            "The total is far too high"
        )
`;
  const quotesFix = fixQuoteFinder([change('a.py', fix)]);
  expect(quotesFix('Just write `if total>=limit*2` there')).toBe(true);
  expect(
    quotesFix('def shipping(total, limit): # Free from the limit upwards. "The total is far too high"'),
  ).toBe(false);
});

describe('holding tests back', () => {
  const shown = (path: string, text: string, names: string[]) =>
    holdBack(
      [change(path, text)],
      names.map((name) => `${path}::${name}`),
      { directory: '.' },
    )[0]?.shownText;

  it('takes every second failing test, with its decorators and comments', () => {
    const [one, passing] = ['def test_tax_low():\n    pass\n', '\ndef test_other():\n    pass\n'];
    const text = `${one}\n# At 20%.\n@mark.parametrize("a", [1])\ndef test_tax_high(a):\n    pass\n${passing}`;
    expect(shown('test_a.py', text, ['test_tax_low', 'test_tax_high[1]'])).toBe(one + passing);
    expect(shown('test_a.py', text, ['test_tax_high[1]'])).toBeUndefined();
  });

  it('leaves one in view for each of several faults', () => {
    const names = ['test_a', 'test_b', 'test_c'];
    const file = change('t.py', names.map((name) => `def ${name}():\n    pass\n`).join(''));
    const ids = names.map((name) => `t.py::${name}`);
    const held = holdBack([file], ids, { directory: '.', toShow: ids.slice(0, 2) });
    expect(held.flatMap((each) => each.ids)).toEqual(['t.py::test_c']);
  });

  it('knows a JavaScript test by the end of its title', () => {
    const text = "describe('a', () => {\n  it('adds', () => {});\n  it('also adds', () => {});\n});\n";
    expect(shown('a.js', text, ['a adds', 'a also adds'])).toBe(
      "describe('a', () => {\n  it('adds', () => {});\n});\n",
    );
  });

  it('leaves a test without which its file would not load', () => {
    const go = 'package a\nimport (\n\t"fmt"\n)\nfunc TestA() {}\nfunc TestB() { fmt.Print() }\n';
    expect(shown('a_test.go', go, ['TestA', 'TestB'])).toBeUndefined();
    const python = 'def test_a():\n    pass\nclass TestB:\n    def test_b(self):\n        pass\n';
    expect(shown('test_a.py', python, ['test_a', 'TestB::test_b'])).toBeUndefined();
  });
});

it('gives a message even if the old code has it elsewhere, but not a word that the old code has', () => {
  const fix = change(
    'a.py',
    'def usage():\n    return text + " (DEPRECATED: " + why, "strict"\n',
    'def usage(): pass\n',
  );
  const needs = needsOf(
    [fix],
    [change('test_a.py', 'assert usage() == ("Usage (DEPRECATED: old)", "strict")')],
  );
  expect(needs.map(({ unlessKnown }) => unlessKnown)).toEqual([undefined, ['strict']]);
});

it('gives the imports that inline Rust tests inherit from the fix', () => {
  const fix = `use std::collections::HashMap;
use std::collections::BTreeSet;
use std::fmt::Write;
use std::io::Error;
pub fn count() -> usize { BTreeSet::<u8>::new().len() + HashMap::<u8, u8>::new().len() }
#[cfg(test)]
mod tests {
    use super::*;
    #[test]
    fn counts() { assert_eq!(count(), HashMap::<u8, u8>::new().len()); }
}
`;
  const file = change('src/lib.rs', fix, 'use std::io::Error;\npub fn count() -> usize { 1 }\n');
  const needs = given(partOf(file, 'source'), partOf(file, 'tests'));
  expect(needs.filter((need) => need.startsWith('The import'))).toEqual([
    'The import `use std::collections::HashMap;` (in src/lib.rs)',
    'The import `use std::fmt::Write;` (in src/lib.rs)',
  ]);
});

it.each([
  [
    'show.py',
    'def show(url):\n    webbrowser.open(url)\n',
    'patch("show.webbrowser.open")\npatch("os.getcwd")',
    'show.webbrowser.open',
  ],
  [
    'show.js',
    'const show = (url) => shell.open(url);',
    "vi.spyOn(shell, 'open'); vi.spyOn(fs, 'stat');",
    'shell.open',
  ],
])('names what the tests of %s mock, if the fix calls it', (path, fix, test, target) => {
  expect(
    given(change(path, fix), change(`test_${path}`, test)).filter((text) => text.includes('mock')),
  ).toEqual([`The use of \`${target}\`, which they replace with a mock`]);
});

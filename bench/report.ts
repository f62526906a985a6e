// Checks a study's, a ladder's and an audit's page in Chromium, and times one of 400 trials with 80 steps each. All of its data is generated.
// Usage: npm run bench:report [-- --pictures FOLDER]. CHROMIUM names the browser, if it is not `chromium` on PATH.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { chromium, type Page } from 'playwright-core';
import which from 'which';
import { loadAgents } from '../agents/index.ts';
import type { Results } from '../core/evidence/results.ts';
import { renderHtml } from '../core/report/html.ts';
import { runReport } from '../core/report/run-report.ts';
import { Run } from '../host/run/run.ts';
import { trialOutputOf } from '../host/run/trial-files.ts';
import { writeAtomic } from '../host/system/files.ts';
import { writeFiles } from '../test/support/folders.ts';
import { findMachineEnv } from '../test/support/machine-env.ts';
import { createUser } from '../test/support/user.ts';
import { generateTranscripts } from './audit/transcripts.ts';
import { crowdedLadder, filesOf, HOSTILE, ladderOf400, smallStudy } from './report-runs.ts';

const { pictures } = parseArgs({ options: { pictures: { type: 'string' } } }).values;
const executablePath = which.sync(process.env['CHROMIUM'] ?? 'chromium', { nothrow: true });
assert(executablePath, 'Install Chromium, or name it or Chrome in CHROMIUM.');
const folder = mkdtempSync(join(tmpdir(), 'report-'));
const [DESKTOP, PHONE] = [
  { width: 1200, height: 800 },
  { width: 390, height: 780 },
];

/** Stores a run, and writes its report as a run does. */
async function write(id: string, results: Results, steps: number, extra = '') {
  const run = new Run(folder, id);
  for (const trial of results.trials) writeFiles(run.path(), filesOf(trial, steps, extra));
  const start = performance.now();
  writeAtomic(
    run.path('report.html'),
    await renderHtml(runReport(results, trialOutputOf(run, results.plan, await loadAgents()))),
  );
  return {
    url: pathToFileURL(run.path('report.html')).href,
    write_ms: Math.round(performance.now() - start),
    megabytes: Number((statSync(run.path('report.html')).size / 1e6).toFixed(1)),
  };
}

async function snap(page: Page, name: string): Promise<void> {
  if (pictures) await page.screenshot({ path: join(pictures, `${name}.png`) });
}

/** The audit of made-up transcripts, by the real command. */
async function writeAudit(): Promise<string> {
  const user = await createUser({ env: await findMachineEnv() }, join(folder, 'user'));
  generateTranscripts(join(user.home, '.claude'), 5e6);
  const { exitCode, stderr } = await user.calibrate('audit', '-o', 'audit.html');
  await user.api.close();
  assert.equal(exitCode, 0, stderr);
  return pathToFileURL(join(user.projectDir, 'audit.html')).href;
}

/** At both widths, in light and dark, nothing is hidden off to the side. */
async function checkEveryLook(page: Page, name: string): Promise<void> {
  for (const [width, size] of Object.entries({ desktop: DESKTOP, phone: PHONE }))
    for (const colorScheme of ['light', 'dark'] as const) {
      await page.setViewportSize(size);
      await page.emulateMedia({ colorScheme });
      const hidden = await page
        .locator('html, .table')
        .evaluateAll((all) => all.map((each) => each.scrollWidth - each.clientWidth));
      assert.equal(Math.max(...hidden), 0, `Nothing in ${name} scrolls sideways on a ${width}.`);
      if (pictures)
        await page.screenshot({
          path: join(pictures, `${name}-${width}-${colorScheme}.png`),
          fullPage: true,
        });
    }
  assert.doesNotMatch(await page.locator('main').innerText(), /`calibrate|in the HTML report/);
}

async function checkBack(page: Page, name: string): Promise<void> {
  await page.locator('.grid button').first().click();
  await snap(page, `${name}-pair`);
  await page.goBack();
  await page.locator('dialog').waitFor({ state: 'hidden' });
  assert(await page.locator('.grid').first().isVisible(), 'Back returns to the table.');
}

async function checkKeyboardAndFilter(page: Page): Promise<void> {
  const focused = () => page.evaluate(() => document.activeElement?.getAttribute('aria-label') ?? '');
  const [pairs, dialog] = [page.locator('.grid button:visible'), page.locator('dialog')];
  const verdict = await page.locator('.tiles').boundingBox();
  assert(verdict && verdict.y + verdict.height < DESKTOP.height, 'The figures are on the first screen.');
  assert.equal(await page.locator('dialog pre').count(), 0, 'No step is built before a pair is opened.');
  await snap(page, 'report');

  const all = await pairs.count();
  await page.keyboard.press('Tab');
  await page.keyboard.press('Space');
  const labels = await pairs.evaluateAll((buttons) => buttons.map((button) => button.ariaLabel ?? ''));
  assert(labels.length > 1 && labels.length < all, 'The filter hides some pairs.');
  assert(labels.every((label) => label.includes('passed') && label.includes('failed')));

  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  assert.match(
    await dialog.innerText(),
    /Failing test[^]*Prompt[^]*Last message[^]*Changes[^]*Denied[^]*Steps/,
  );
  const [left, right] = await Promise.all([0, 1].map((n) => dialog.locator('section').nth(n).boundingBox()));
  assert(left && right && left.y === right.y && left.x < right.x, 'The trials are side by side.');
  await snap(page, 'report-pair');
  await page.keyboard.press('End');
  await page.waitForFunction(() => document.querySelector('dialog')?.scrollTop);
  await page.keyboard.press('Shift+Tab');
  await page.keyboard.press('Enter');
  await page.keyboard.press('Escape');
  await page.waitForFunction((label) => document.activeElement?.ariaLabel === label, labels[1]);
  assert.equal(
    await focused(),
    labels[1],
    'Next keeps to the filter, and Escape returns to the pair that was shown.',
  );
}

async function checkPhoneInTheDark(page: Page, name: string): Promise<void> {
  const overflow = (selector: string) =>
    page.locator(selector).evaluate((element) => element.scrollWidth - element.clientWidth);
  const colours = () => page.locator('body').evaluate((body) => getComputedStyle(body).backgroundColor);
  const light = await colours();
  await page.setViewportSize(PHONE);
  await page.emulateMedia({ colorScheme: 'dark' });
  assert.notEqual(await colours(), light);
  assert.equal(await overflow('html'), 0, 'The page does not scroll sideways.');
  assert.equal(await overflow('.grid .table'), 0, 'The table of tasks does not scroll sideways.');
  await snap(page, `${name}-phone`);
  await page.locator('.grid button.disagree').first().click();
  assert.equal(await overflow('dialog'), 0, 'A pair does not scroll sideways.');
  await snap(page, `${name}-phone-pair`);
}

async function checkHostileText(page: Page): Promise<void> {
  await page.locator('.grid button.disagree').first().click();
  assert(
    (await page.locator('dialog').innerText()).split(HOSTILE).length > 10,
    'The text is shown as written.',
  );
  assert.equal(await page.locator('img, a, script:not([type])').count(), 1, 'Only the page has a script.');
  assert.equal(await page.evaluate(() => 'ran' in window), false);
  await page.keyboard.press('Escape');
}

async function timeOpening(page: Page, url: string) {
  await page.goto('about:blank');
  await page.goto(url);
  return page.evaluate(async () => {
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    const opened = performance.now();
    document.querySelector<HTMLElement>('.grid button.disagree')?.click();
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    const [paint] = performance.getEntriesByName('first-contentful-paint');
    return {
      first_screen_ms: Math.round(paint?.startTime ?? opened),
      open_ms: Math.round(opened),
      pair_ms: Math.round(performance.now() - opened),
    };
  });
}

try {
  const plain = await write('plain', smallStudy(), 6);
  const hostile = await write('hostile', smallStudy(HOSTILE), 6, HOSTILE);
  const crowded = await write('crowded', crowdedLadder(), 6);
  const audit = await writeAudit();
  const { url, ...large } = await write('large', ladderOf400(), 80);
  const browser = await chromium.launch({
    executablePath,
    args: [
      '--disable-gpu',
      '--disable-quic',
      '--disable-background-networking',
      '--disable-component-update',
    ],
  });
  try {
    const page = await browser.newPage({ offline: true });
    const faults: string[] = [];
    page.on('request', (request) => {
      if (!request.isNavigationRequest()) faults.push(request.url());
    });
    page.on('console', (message) => void faults.push(message.text()));
    page.on('pageerror', (error) => void faults.push(error.message));
    const visit = async (address: string) => {
      await page.setViewportSize(DESKTOP);
      await page.emulateMedia({ colorScheme: 'light' });
      await page.goto(address);
    };

    for (const [name, address] of Object.entries({ study: plain.url, crowded: crowded.url, audit })) {
      await visit(address);
      await checkEveryLook(page, name);
    }
    await visit(crowded.url);
    await checkBack(page, 'crowded');
    await visit(plain.url);
    await checkKeyboardAndFilter(page);
    await visit(plain.url);
    await checkPhoneInTheDark(page, 'study');
    await visit(hostile.url);
    await checkHostileText(page);
    await checkPhoneInTheDark(page, 'hostile');
    await visit(url);
    await snap(page, 'ladder');
    await checkPhoneInTheDark(page, 'ladder');
    await page.setViewportSize(DESKTOP);
    const openings = [];
    for (let round = 0; round < 3; round++) openings.push(await timeOpening(page, url));
    assert.deepEqual(faults, [], 'The page asks for nothing, and breaks no policy.');
    console.log(JSON.stringify({ trials: 400, steps: 80, ...large, openings, load: loadavg()[0] }));
    assert(openings.filter(({ open_ms }) => open_ms < 2000).length >= 2, 'The page opens within 2 s.');
  } finally {
    await browser.close();
  }
} finally {
  rmSync(folder, { recursive: true, force: true });
}

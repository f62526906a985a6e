import { rmSync } from 'node:fs';
import { afterEach, expect, test } from 'vitest';
import { writeAtomic } from '../../../host/system/files.ts';
import { readUserSettings, settingsPath } from '../../../host/system/settings.ts';

const DEFAULTS = { format: 1, attestation_days: 30, jobs: 1, scheduled_trials_per_week: 20 };

function read(text: string) {
  writeAtomic(settingsPath(), text);
  return readUserSettings();
}

afterEach(() => rmSync(settingsPath(), { force: true }));

test('no file, an empty file and a file of comments all mean the defaults', () => {
  expect(readUserSettings()).toEqual(DEFAULTS);
  expect(read('')).toEqual(DEFAULTS);
  expect(read('# attestation_days: 7\n')).toEqual(DEFAULTS);
});

test('a file as people save it reads as the clean one', () => {
  const saved = '\uFEFFAttestation-Days: " 7 "\r\nscheduled_trials_per_week: 0\r\nMachine: " imac "\r\n';
  expect(read(saved)).toEqual({
    format: 1,
    attestation_days: 7,
    jobs: 1,
    scheduled_trials_per_week: 0,
    machine: 'imac',
  });
});

test.each([
  ['format: 1\nattestation_day: 7\n', /line 2: unknown key "attestation_day".*"attestation_days"/],
  ['scheduled_trials_per_week: -1\n', /line 1: "scheduled_trials_per_week" is -1/],
  ['machine: [a, b]\n', /line 1: "machine"/],
  ['format: 2\n', /has format 2/],
])('%j is refused by name', (text, message) => {
  expect(() => read(text)).toThrow(message);
});

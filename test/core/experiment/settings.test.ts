import { expect, it } from 'vitest';
import * as z from 'zod';
import { ArmSettings, hookCommands } from '../../../core/experiment/parts/settings.ts';
import { openYaml } from '../../../core/input/yaml-file.ts';

const read = (yaml: string) => openYaml(yaml, 'mine.yaml').read(z.object({ settings: ArmSettings })).settings;

it('takes hooks, however their keys are cased, and lists their commands', () => {
  const settings = read(
    'settings:\n  Hooks:\n    stop:\n      - hooks: [{ type: command, command: ./lint }]',
  );
  expect(settings).toEqual({ hooks: { Stop: [{ hooks: [{ type: 'command', command: './lint' }] }] } });
  expect(hookCommands(settings)).toEqual(['./lint']);
  expect(hookCommands(null)).toEqual([]);
});

it.each([
  ['sandbox', 'the sandbox'],
  ['permissions', 'permissions'],
  ['env', 'the environment'],
  ['apiKeyHelper', 'credentials'],
  ['model', 'the model'],
  ['maxEffortLevel', 'the effort'],
  ['somethingNew', 'they may have hooks'],
  ['constructor', 'they may have hooks'],
])('refuses %s by name and line', (key, why) => {
  expect(() => read(`settings:\n  language: French\n  ${key}: x`)).toThrow(
    new RegExp(`line 3.*"${key}".*${why}`),
  );
});

it('refuses values that the client would reject, and hooks that call a model', () => {
  expect(() => read('settings: { alwaysThinkingEnabled: 3 }')).toThrow(/alwaysThinkingEnabled/);
  expect(() => read('settings: { hooks: { Stopp: [] } }')).toThrow(/nearest known key is "Stop"/);
  expect(() => read('settings: { hooks: { Stop: [{ hooks: [{ type: prompt, command: x }] }] } }')).toThrow(
    /only hooks of type "command"/,
  );
});

import { expect, it } from 'vitest';
import { forecastRun } from '../../../core/forecast/forecast.ts';
import { renderMarkdown } from '../../../core/report/markdown.ts';
import { preregistration } from '../../../core/report/preregistration.ts';
import { runReport } from '../../../core/report/run-report.ts';
import { study } from '../../../core/rules/study/rule.ts';
import { controlFault } from '../../../core/tasks/judge.ts';
import { wantsLocalPorts } from '../../../core/tasks/local-ports.ts';
import { sortCases } from '../../../core/tasks/outcomes.ts';
import { NO_RECORDS } from '../../support/reports.ts';
import { finish, registerStudy, tasksNamed } from '../../support/studies.ts';

it.each([
  ['Error: listen EPERM: operation not permitted 0.0.0.0', true],
  ['listen tcp 127.0.0.1:0: bind: operation not permitted', true],
  ['    self.socket.bind(self.server_address)\nPermissionError: [Errno 1] Operation not permitted', true],
  ["EPERM: operation not permitted, open '/etc/x'", false],
  ['    s.bind(address)\nOSError: [Errno 48] Address already in use', false],
])('%j asks for a port: %s', (output, expected) => {
  expect(wantsLocalPorts({ output })).toBe(expected);
});

it.each([true, false])('the forecast, preregistration and report tell of open ports: %s', (open) => {
  const tasks = tasksNamed(10).map((task) => (open ? { ...task, allow_local_ports: true as const } : task));
  const plan = registerStudy({ tasks });
  const results = finish(study, plan, () => ({}));
  const texts = [
    forecastRun(plan, []).warnings.join(),
    renderMarkdown(preregistration(plan)),
    renderMarkdown(runReport(results, NO_RECORDS)),
  ];
  expect(texts.map((text) => text.includes('every port on this machine'))).toEqual([open, open, open]);
});

it('is offered for a written task whose control may not listen', () => {
  const run = { ...sortCases([], 'plant', '/'), exitCode: 1, limitReached: null, seconds: 1 };
  expect(controlFault({ ...run, output: 'listen EPERM' }, [], [])?.remedy).toContain(
    'allow_local_ports: true',
  );
});

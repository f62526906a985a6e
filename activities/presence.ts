import { Context } from '@temporalio/activity';
import * as z from 'zod';
import type { MachineReport } from '../core/machine.ts';
import { redacted } from '../core/redact.ts';
import type { Machine } from '../host/machine/accept.ts';
import { instanceId, surveyMachine } from '../host/machine/survey.ts';
import { visibleProjects } from '../host/projects.ts';
import { freeWork } from './free-work.ts';

export const CONTACT_MS = 10_000;
const SURVEY_MS = 30 * 60_000;

export function presenceActivities({ name }: Machine) {
  let latest: MachineReport = {
    machine: name,
    instance: instanceId(),
    at: new Date(0).toISOString(),
    client_version: null,
    experiments: [],
  };
  const survey = async () => (latest = await surveyMachine(name, visibleProjects()));
  return {
    /** Forgets the last survey, as when a run has ended. */
    invalidate: () => void (latest.at = new Date(0).toISOString()),
    activities: {
      survey: freeWork(z.undefined(), survey),
      /** Heartbeats until it is cancelled, so that its caller can tell when the machine goes away. */
      attend: freeWork(z.undefined(), () => Context.current().cancelled),
      /** Leaves the machine's last report with the server, in heartbeats, which add nothing to a history. */
      async stayInTouch(): Promise<never> {
        const activity = Context.current();
        for (;;) {
          if (Date.now() - Date.parse(latest.at) > SURVEY_MS) await survey().catch(() => {});
          activity.heartbeat(redacted({ ...latest, at: new Date().toISOString() }));
          await activity.sleep(CONTACT_MS);
        }
      },
    },
  };
}

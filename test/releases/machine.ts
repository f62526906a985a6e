import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { hashValue } from '../../core/hash.ts';
import { writeFiles } from '../support/folders.ts';
import { lightClient } from '../support/light-client.ts';
import { createMachine } from '../support/machine.ts';
import { installSteadyClient } from '../support/steady-client.ts';
import { DATA_FOLDER, SETTINGS_FILE, type User } from '../support/user.ts';
import { HABITS, SETTINGS, unpackFiles, type Sample } from './sample.ts';

/** The user who left the sample, with the present code and the client that they had then. */
export async function machineWith(sample: Sample): Promise<User> {
  const machine = await createMachine();
  unpackFiles(sample.files, machine);
  // A run is handed to the worker of one machine and folder, and this is the same user in another.
  const control = `results/${sample.runs.handed}/control.jsonl`;
  if (existsSync(join(machine.projectDir, control))) {
    const instance = readFileSync(join(machine.home, DATA_FOLDER, 'instance'), 'utf8');
    const place = hashValue([instance, machine.projectDir]).slice(0, 16);
    writeFiles(machine.projectDir, {
      [control]: machine.read(control).replaceAll(/(?<="place":")\w+/g, place),
    });
  }
  writeFiles(machine.home, { [SETTINGS_FILE]: SETTINGS });
  writeFiles(machine.root, { 'trials.log': '' });
  installSteadyClient(machine, HABITS, lightClient(sample.clientVersion));
  return machine;
}

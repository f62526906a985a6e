import { writeFiles } from '../support/folders.ts';
import { lightClient } from '../support/light-client.ts';
import { createMachine } from '../support/machine.ts';
import { installSteadyClient } from '../support/steady-client.ts';
import { SETTINGS_FILE, type User } from '../support/user.ts';
import { HABITS, SETTINGS, unpackFiles, type Sample } from './sample.ts';

/** The user who left the sample, with the present code and the client that they had then. */
export async function machineWith(sample: Sample): Promise<User> {
  const machine = await createMachine();
  unpackFiles(sample.files, machine);
  writeFiles(machine.home, { [SETTINGS_FILE]: SETTINGS });
  writeFiles(machine.root, { 'trials.log': '' });
  installSteadyClient(machine, HABITS, lightClient(sample.clientVersion));
  return machine;
}

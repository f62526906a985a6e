export { calibrate } from './calibrate.ts';
export { askMachine } from './ask-machine.ts';
export { audit } from './audit.ts';
export { fanOut } from './fan-out.ts';
export { presence, survey } from './presence.ts';
export { watchTick } from './watch.ts';

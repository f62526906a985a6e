export { calibrate } from './run/calibrate.ts';
export { askMachine } from './machine/ask-machine.ts';
export { audit } from './machine/audit.ts';
export { fanOut } from './machine/fan-out.ts';
export { presence, survey } from './machine/presence.ts';
export { stopWatch, watchTick } from './machine/watch.ts';
export { sharedStudy } from './run/shared-study.ts';

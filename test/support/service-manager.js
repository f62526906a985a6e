// Stands in for systemctl and launchctl: it reads the definition that was written and really runs its command,
// with as bare an environment as a service manager gives. It never restarts anything.
import { spawn, spawnSync } from 'node:child_process';
import { appendFileSync, existsSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const args = process.argv.slice(2).filter((word) => !word.startsWith('--'));
const [verb] = args;
const subject = args.at(-1);
const pidFile = join(homedir(), `${basename(subject, '.plist')}.pid`);
const pid = existsSync(pidFile) ? readFileSync(pidFile, 'utf8') : undefined;
appendFileSync(join(homedir(), 'manager.log'), `${verb}\n`);

if (verb === 'bootstrap') {
  const { XMLParser } = await import('fast-xml-parser');
  const { dict } = new XMLParser({ htmlEntities: true, parseTagValue: false }).parse(
    readFileSync(subject),
  ).plist;
  start(dict.array.string, dict.string.at(-1), dict.key.includes('WorkingDirectory') ? dict.string[1] : '/');
} else if (verb === 'enable' && subject.endsWith('.service')) {
  const unit = readFileSync(join(homedir(), '.config/systemd/user', subject), 'utf8').replace(
    /([%$])\1/g,
    '$1',
  );
  const words = /^ExecStart=(.*)/m.exec(unit)[1].match(/"(\\.|[^"\\])*"/g);
  start(
    words.map((word) => JSON.parse(word)),
    /append:(.*)/.exec(unit)[1],
  );
} else if (verb === 'bootout' || verb === 'disable') {
  if (isAlive()) process.kill(Number(pid));
  while (isAlive()) await sleep(50);
  rmSync(pidFile, { force: true });
} else if (verb === 'print' || verb === 'is-active') {
  if (isAlive()) console.log('\tstate = running');
  else process.exitCode = 3;
}

function start([program, ...rest], logPath, cwd = homedir()) {
  const log = openSync(logPath, 'a');
  const env = { HOME: homedir(), TMPDIR: process.env.TMPDIR, PATH: '/usr/bin:/bin' };
  const child = spawn(program, rest, { cwd, env, detached: true, stdio: ['ignore', log, log] });
  writeFileSync(pidFile, String(child.pid));
  child.unref();
}

function isAlive() {
  return (
    pid !== undefined &&
    /^\s*[^Z\s]/.test(spawnSync('ps', ['-o', 'stat=', '-p', pid], { encoding: 'utf8' }).stdout)
  );
}

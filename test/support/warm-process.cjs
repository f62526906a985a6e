// Runs one command after another. See warm.ts.
const { readFileSync } = require('node:fs');
const { createRequire } = require('node:module');
const { compileFunction } = require('node:vm');

const [bundle, launcher] = process.argv.slice(2);
const evaluate = compileFunction(readFileSync(bundle, 'utf8'), ['module', 'require'], { filename: bundle });

for (const stream of ['stdout', 'stderr']) {
  process[stream].write = (text, done) => process.send({ stream, text: String(text) }, () => done?.());
}

// What would have ended with the command's own process.
const timers = new Set();
for (const name of ['setTimeout', 'setInterval']) {
  const start = globalThis[name];
  globalThis[name] = (...args) => {
    const timer = start(...args);
    timers.add(timer);
    return timer;
  };
}
function forgetCommand() {
  for (const timer of timers) clearTimeout(timer);
  timers.clear();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGTSTP']) process.removeAllListeners(signal);
  for (const stream of [process.stdout, process.stderr]) stream.removeAllListeners('error');
  for (const name of Object.keys(process.env)) delete process.env[name];
  process.exitCode = undefined;
}

process.on('message', ({ args, cwd, env }) => {
  // The SDK's own switch, with which workflows need no thread of their own.
  Object.assign(process.env, env, { TEMPORAL_DEBUG: '1' });
  process.argv = [process.execPath, launcher, ...args];
  process.chdir(cwd);
  process.channel.unref();
  // A command is over when Node would exit. One that leaves something open exits for real, by its own timer.
  process.once('beforeExit', () => {
    process.channel.ref();
    process.send({ exitCode: process.exitCode ?? 0 });
    forgetCommand();
  });
  const product = {};
  evaluate(product, createRequire(launcher));
  void product.exports.main();
});
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));

// Runs a bundle in dist/ from the bytecode that the build stored beside it. Node 20 has no compile cache of its own,
// and compiling and linking took longer than all else in a command's start. Bytecode is only for the Node that made it.
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { Script } from 'node:vm';

const require = createRequire(import.meta.url);
const modules = new Map();

export const bytecodePath = (path) => `${path}.${process.arch}-${process.version}.bin`;

export function compile(path) {
  const cachedData = existsSync(bytecodePath(path)) ? readFileSync(bytecodePath(path)) : undefined;
  return new Script(readFileSync(path, 'utf8'), { filename: path, cachedData });
}

export function load(name) {
  if (!name.startsWith('./')) return require(name);
  if (!modules.has(name)) {
    const url = new URL(name, import.meta.url);
    const module = { exports: {} };
    modules.set(name, module);
    compile(fileURLToPath(url)).runInThisContext()(module, load, url.href);
  }
  return modules.get(name).exports;
}
load.resolve = require.resolve;

// How other people's packages are bundled. Nothing here changes what they do, only how soon they are ready.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';

/** These load files of their own, or are large and seldom needed. */
export const EXTERNAL = [
  '@ast-grep/*',
  '@clack/prompts',
  '@observablehq/plot',
  '@temporalio/core-bridge/common.js',
  'linkedom',
  'memfs',
  'unionfs',
  'webpack',
];

/** Stands for the result of `protosUsedBy` until the bundle's files are known. */
export const PROTOS = '__PROTOS__';
const ALL_PROTOS = '@temporalio/proto/protos/json-module.js';
const SECCOMP = '@anthropic-ai/sandbox-runtime/dist/sandbox/generate-seccomp-filter.js';

/** By file, a new text or what to replace in the old. The build fails if an upgrade has changed the old. */
const EDITS = {
  // These look for a file beside their own source, which stays in its package.
  '@temporalio/core-bridge/index.js': { "'./common'": "'@temporalio/core-bridge/common.js'" },
  [SECCOMP]: { 'fileURLToPath(import.meta.url)': `require.resolve('${SECCOMP}')` },
  'source-map/lib/read-wasm.js': {
    'path.join(__dirname, "mappings.wasm")': "require.resolve('source-map/lib/mappings.wasm')",
  },
  'fs-native-extensions/binding.js': `module.exports = require(require.resolve('fs-native-extensions')
    .replace(/index.js$/, 'prebuilds/' + process.platform + '-' + process.arch + '/fs-native-extensions.node'));`,

  '@temporalio/worker/lib/workflow/threaded-vm.js': {
    "new node_worker_threads_1.Worker(require.resolve('./workflow-worker-thread'))": `require(${JSON.stringify(resolve('worker/thread.ts'))}).takeThread()`,
  },
  '@temporalio/worker/lib/worker.js': {
    // Needed only to bundle workflows, which is done here and never by the command.
    "require.resolve('./workflow-log-interceptor')": "'workflow-log-interceptor'",
    // For a debugger's sake, it would compile and run the workflows on the main thread as well.
    'new vm.Script(code, { filename })': "new vm.Script('')",
  },
  [ALL_PROTOS]: `module.exports = new (require('protobufjs/light').Root)().addJSON(JSON.parse(${PROTOS}));`,
  // At a type's first use it generates five functions, of which one or two are ever called.
  'protobufjs/src/type.js': {
    'Type.prototype.setup = function setup() {': `$&
      const atFirstCall = (generate) => (scope) => {
        let made;
        return function (...args) { return (made ??= generate()(scope)).apply(this, args); };
      };`,
    ...Object.fromEntries(
      ['encoder', 'decoder', 'verifier', 'converter.fromObject', 'converter.toObject'].map((name) => [
        `${name}(this)`,
        'atFirstCall(() => $&)',
      ]),
    ),
  },
};

const edited = new Set();

export function requireEveryEdit() {
  const missed = Object.keys(EDITS).filter((file) => !edited.has(file));
  if (missed.length > 0) throw new Error(`The bundle no longer has ${missed.join(', ')}`);
}

/** The esbuild plug-in that makes those edits. */
export const editPackages = {
  name: 'edit-packages',
  setup(build) {
    for (const [file, edit] of Object.entries(EDITS)) {
      build.onLoad({ filter: new RegExp(`/node_modules/${file}$`) }, ({ path }) => {
        edited.add(file);
        if (typeof edit === 'string') return { contents: edit };
        let contents = readFileSync(path, 'utf8');
        for (const [from, to] of Object.entries(edit)) {
          if (!contents.includes(from)) throw new Error(`${file} no longer has ${from}`);
          contents = contents.replace(from, to);
        }
        return { contents };
      });
    }
  },
};

/**
 * The SDK describes some 1,300 message types to protobufjs in each thread, and uses a fraction of them. This gives,
 * as JSON, the types, services and calls that these source files name, and all that their fields lead to.
 */
export function protosUsedBy(files) {
  const root = createRequire(import.meta.url)(`../node_modules/${ALL_PROTOS}`);
  // The package of types names them all. Only the rest of the SDK, and our own code, can ask for one.
  const users = files.filter((file) => !/node_modules\/(?!@temporalio\/(?!proto\/))/.test(file));
  const words = new Set(users.flatMap((file) => readFileSync(file, 'utf8').match(/\w+/g) ?? []));
  const isCalled = ({ name }) => words.has(name[0].toLowerCase() + name.slice(1));
  const isPackage = (node) => node === root || node.constructor.className === 'Namespace';
  const kept = new Set();

  function keep(node) {
    if (!node || kept.has(node)) return;
    kept.add(node);
    keep(node.parent);
    if (isPackage(node)) return;
    node.nestedArray?.forEach(keep);
    for (const field of node.fieldsArray ?? []) keep(field.resolve().resolvedType);
    for (const method of node.methodsArray?.filter(isCalled) ?? [])
      [method.resolve().resolvedRequestType, method.resolvedResponseType].forEach(keep);
  }
  function search(node) {
    for (const child of node.nestedArray.filter(({ name }) => words.has(name))) {
      keep(child);
      if (isPackage(child)) search(child);
    }
  }
  function toJson(node) {
    if (isPackage(node)) {
      const children = node.nestedArray.filter((child) => kept.has(child));
      return { nested: Object.fromEntries(children.map((child) => [child.name, toJson(child)])) };
    }
    const json = node.toJSON();
    // A call's options are its HTTP routes, which gRPC does not use.
    for (const method of node.methodsArray ?? []) {
      const { requestType, responseType } = method;
      json.methods[method.name] = isCalled(method) ? { requestType, responseType } : undefined;
    }
    return json;
  }

  search(root);
  return JSON.stringify(toJson(root).nested);
}

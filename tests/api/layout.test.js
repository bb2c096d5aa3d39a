// The shape of the source tree, as docs/architecture.md describes it.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { root } from './support/process.js';

const LAYERS = ['tiling', 'platform', 'server'];
/** Folders that only hold parts of their parent, and so share its types. */
const PARTS = /^(server\/service\/(studies|imports)|server\/cli\/tune|tiling\/kernel\/vector\/lower)$/;

const files = LAYERS.flatMap((layer) =>
  readdirSync(join(root, layer), { recursive: true })
    .filter((name) => /\.[ch]$/.test(name))
    .map((name) => join(layer, name)),
);
const includes = files.flatMap((file) =>
  [...readFileSync(join(root, file), 'utf8').matchAll(/^#include ["<](.+?)[">]/gm)].map(([, header]) => [file, header]),
);
const ownIncludes = includes.filter(([, header]) => files.includes(header));

/** A cycle among the groups that `groupOf` puts files in, as the includes that make it; or undefined. */
function findCycle(groupOf) {
  const edges = ownIncludes.filter(([file, header]) => groupOf(file) !== groupOf(header));
  const cleared = new Set();
  const walk = (group, path) => {
    const start = path.findIndex(([file]) => groupOf(file) === group);
    if (start >= 0) return path.slice(start);
    if (cleared.has(group)) return undefined;
    for (const edge of edges.filter(([file]) => groupOf(file) === group)) {
      const cycle = walk(groupOf(edge[1]), [...path, edge]);
      if (cycle) return cycle;
    }
    cleared.add(group);
  };
  return edges.map(([file]) => walk(groupOf(file), [])).find(Boolean);
}

test('includes run from the server through the platforms to the planner', () => {
  const layerOf = (file) => LAYERS.indexOf(file.split('/')[0]);
  assert.ok(ownIncludes.length > 0);
  assert.deepEqual(
    ownIncludes.filter(([file, header]) => layerOf(file) < layerOf(header)),
    [],
  );
});

test('no files include each other', () => {
  assert.equal(
    findCycle((file) => file),
    undefined,
  );
});

test('no folders include each other', () => {
  const folderOf = (file) => (PARTS.test(dirname(file)) ? dirname(dirname(file)) : dirname(file));
  assert.equal(findCycle(folderOf), undefined);
});

test('the planner library knows nothing of SQL, JSON or sockets', () => {
  const plumbing = includes.filter(([, header]) => /sqlite3|cJSON|microhttpd|curl|socket/.test(header));
  assert.ok(plumbing.length > 0);
  assert.deepEqual(
    plumbing.filter(([file]) => !file.startsWith('server/')),
    [],
  );
});

test("the planner's folders include only those below them", () => {
  const order = ['core', 'config', 'graph', 'cost', 'backend', 'kernel', 'evidence', 'tuner', 'plan', 'program'];
  const height = (file) => order.indexOf(file.split('/')[1]);
  const inPlanner = ownIncludes.filter(([file]) => file.startsWith('tiling/'));
  assert.deepEqual(
    inPlanner.filter(([file, header]) => height(file) < 0 || height(file) < height(header)),
    [],
  );
});

test('shared code in the planner includes no family', () => {
  const inFamily = (file) => /^tiling\/kernel\/\w+\//.test(file);
  const isShared = (file) => /^tiling\/(?!program)/.test(file) && !inFamily(file);
  assert.deepEqual(
    ownIncludes.filter(([file, header]) => isShared(file) && inFamily(header)),
    [],
  );
});

test('all headers can be included together', () => {
  const source = files.filter((file) => file.endsWith('.h')).map((header) => `#include "${header}"\n`);
  const compiler = spawnSync('cc', ['-std=c17', '-D_GNU_SOURCE', '-fsyntax-only', '-Werror', '-I', root, '-xc', '-'], {
    input: source.join(''),
    encoding: 'utf8',
  });
  assert.equal(compiler.stderr, '');
  assert.equal(compiler.status, 0);
});

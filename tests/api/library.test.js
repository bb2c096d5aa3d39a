import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { executable, root, scratch } from './support/server.js';

const run = (program, args, env) => execFileSync(program, args, { encoding: 'utf8', env: { ...process.env, ...env } });

test('a program linked to the installed library adds one tiler and replaces another', () => {
  const prefix = scratch();
  run('cmake', ['--install', dirname(executable), '--prefix', prefix]);
  const PKG_CONFIG_PATH = dirname(run('find', [prefix, '-name', 'tilewright.pc']).trim());
  const flags = run('pkg-config', ['--cflags', '--libs', 'tilewright'], { PKG_CONFIG_PATH }).trim().split(/\s+/);
  const program = join(prefix, 'custom-tiler');
  run('cc', ['-std=c17', '-Wall', '-Werror', join(root, 'examples/custom-tiler/main.c'), ...flags, '-o', program]);

  const [added, fallback, replaced, builtIn] = run(program, []).split('\n');
  assert.equal(added, 'added: tiler row_softmax, key 7, 48 cores, 12 bytes');
  assert.match(fallback, /^fallback: tiler vector,/);
  assert.match(replaced, /^replaced: tiler matmul,.* L0 tile 32x32$/);
  assert.match(builtIn, /^built in: tiler matmul,.* L0 tile (?!32x32$)/);
});

// The scripts of tests/cases, with what PyPTO 0.2 made of each, for `tilewright pypto`.
import assert from 'node:assert/strict';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root, scratch, tilewright } from './process.js';

export const CHIP = 'Ascend910B2';

export const captureOf = (name) => join(root, `tests/cases/programs/captures/${name}.jsonl`);
export const linesOf = (path) => readFileSync(path, 'utf8').trim().split('\n').map(JSON.parse);

/** A command that replays a script's capture. */
export const replay = (name, ...manner) => [
  process.execPath,
  join(root, 'tests/api/support/replay.js'),
  name.endsWith('.jsonl') ? name : captureOf(name),
  ...manner,
];

/** A folder with a copy of every script. */
export function scripts() {
  const cwd = scratch();
  cpSync(join(root, 'tests/cases/programs'), cwd, { recursive: true });
  cpSync(join(root, 'tests/cases/pypto/feed_forward.py'), join(cwd, 'feed_forward.py'));
  return cwd;
}

export const pypto = (verb, flags, command, { platform = CHIP, cwd = scripts(), env } = {}) =>
  tilewright(['pypto', verb, '--platform', platform, ...flags, '--', ...command], { cwd, env });

/** Asserts success, and gives the outcome. */
export async function tuned(flags, command, options) {
  const { code, stdout, stderr } = await pypto('tune', ['--json', ...flags], command, options);
  assert.equal(code, 0, stderr);
  return JSON.parse(stdout);
}

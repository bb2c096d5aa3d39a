// Running the executable, and the files that tests need around it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../../..', import.meta.url));
export const executable = process.env.TILEWRIGHT_BINARY ?? join(root, 'build/test/tilewright');

const scratchRoot = mkdtempSync(join(tmpdir(), 'tilewright-'));
const running = new Set();
process.on('exit', () => {
  for (const child of running) child.kill('SIGKILL');
  rmSync(scratchRoot, { recursive: true, force: true });
});

/** A new empty folder, removed when the tests end. */
export const scratch = () => mkdtempSync(join(scratchRoot, 'test-'));

/** Other people's data, read in place: `test(name, { skip: data('models').skip }, ...)`. */
export function data(name) {
  const path = join(process.env.TILEWRIGHT_DATA ?? join(root, '../shared/data'), name);
  return { path, skip: existsSync(path) ? false : `${path} is absent` };
}

/**
 * Starts `tilewright ARGS`, behind the words of `prefix` if any. `output` grows as it prints; `exited` gives
 * `{code, signal, stdout, stderr}`, and fails if a sanitizer spoke.
 */
export function launch(args, { env = {}, cwd = scratch(), input, prefix = [] } = {}) {
  const [program, ...words] = [...prefix, executable, ...args];
  const child = spawn(program, words, { cwd, env: { ...process.env, ...env } });
  running.add(child);
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  child.stdin.on('error', () => {}).end(input);
  const exited = once(child, 'close').then(([code, signal]) => {
    running.delete(child);
    const report = /^.*(Sanitizer|runtime error:|Assertion .* failed)[^]*/m.exec(output.stderr);
    if (report) throw new Error(`tilewright ${args[0]}: ${report[0].slice(0, 4000)}`);
    return { code, signal, ...output };
  });
  return { child, output, exited };
}

/** Runs `tilewright ARGS` to its end. */
export const tilewright = (args, options) => launch(args, options).exited;

/** Polls until `probe` gives something truthy, and returns that. The limit only ends a hang. */
export async function until(probe, what = String(probe)) {
  for (const deadline = Date.now() + 120_000; Date.now() < deadline; await sleep(20)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`gave up waiting for ${what}`);
}

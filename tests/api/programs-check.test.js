// `tilewright pypto check`, on captures recorded from PyPTO, and on commands that give none.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { pypto, replay, scripts } from './support/programs.js';

const check = (name, flags = [], options = {}) => pypto('check', flags, replay(name), options);
const kernelsOf = async (name, options) => JSON.parse((await check(name, ['--json'], options)).stdout).kernels;

test('every mistake is reported in one run, as a compiler would', async () => {
  const { code, stdout } = await check('mistakes');
  const errors = [...stdout.matchAll(/^mistakes\.py:(\d+): error: .*\[(.*)\]$/gm)].map((match) => match.slice(1));
  assert.deepEqual(Object.fromEntries(errors), {
    8: 'cube.l0c-capacity',
    10: 'vec.ub-capacity',
    14: 'vec.rank',
    20: 'vec.positive',
  });
  assert.match(stdout, /262144 bytes of L0C, which holds 131072.*\n +for +pypto.matmul at mistakes.py:9\n.*\n +fix /);
  assert.match(stdout, /^mistakes.py:23: note: pypto.topk is not modelled/m);
  assert.equal(code, 1);
});

test('a missing tile, a zero third k and a refused conv tile are errors too', async () => {
  const broken = async (options) =>
    (await kernelsOf('omissions', options)).map(({ name, sites, violations }) => [
      name,
      ...[...violations, ...sites.flatMap((site) => site.violations)].map(({ rule }) => rule),
    ]);
  assert.deepEqual(await broken(), [
    ['no_vec_tile', 'pypto.no-tile'],
    ['zero_third_k', 'cube.positive'],
    ['biased', 'cube.k-align'],
    ['odd_conv_tile', 'pypto.refused'],
    ['conv_alone', 'pypto.no-tile'],
  ]);
  assert.deepEqual((await broken({ platform: 'Ascend950PR_9579' })).at(-1), ['conv_alone']);
});

test("the verdict is for the chip that was asked for, whatever PyPTO's", async () => {
  const [project] = await kernelsOf('mistakes', { platform: 'Ascend950PR_9579' });
  assert.deepEqual(project.sites[0].violations, []);
});

test('a wasteful tile gets a suggestion and its gain, and no file is made', async () => {
  const cwd = scripts();
  const before = readdirSync(cwd);
  const { code, stdout } = await check('feed_forward', [], { cwd });
  assert.match(stdout, /^feed_forward.py:17: note: another tile for vec1 is predicted to save [\d.]+ us$/m);
  assert.deepEqual(readdirSync(cwd), [...before, 'jobs.jsonl'].sort());
  assert.equal(code, 0);
});

test("the prediction covers the loop's tasks, and each waits for its inputs", async () => {
  const [{ sites, loops, timeline }] = await kernelsOf('feed_forward');
  assert.equal(loops.find(({ name }) => name === 'tokens').count, 2);
  assert.deepEqual(
    sites.map(({ name, line }) => `${name}:${line}`),
    ['cube1:27', 'vec1:17', 'cube2:31'],
  );
  assert.ok(Math.abs(sites.reduce((sum, { share }) => sum + share, 0) - 1) < 0.02);
  const starts = sites.map(({ name }) => timeline.find(({ site }) => site === name).start_us);
  assert.ok(starts[0] < starts[1] && starts[1] < starts[2], String(starts));
});

test('a matmul that takes its operand straight from another has one task for each band of rows', async () => {
  const [{ timeline }] = await kernelsOf('lora');
  assert.deepEqual(
    timeline.filter(({ site }) => site === 'cube2').map(({ tasks }) => tasks),
    [1, 1],
  );
});

test('each unroll level is a site', async () => {
  const [{ sites }] = await kernelsOf('unrolled');
  assert.deepEqual(
    sites.map(({ name, python }) => `${name} ${/\(.*/.exec(python)}`),
    ['vec1_x64 (1, 1024)', 'vec1_x8 (1, 512)', 'vec1_x1 (1, 512)'],
  );
});

test('a site whose launches want different tiles is pointed out', async () => {
  assert.match((await check('two_shapes')).stdout, /^two_shapes.py:9: note: different shapes need different tiles/m);
});

const BAD_COMMANDS = {
  'is missing': [['./no-such-command'], /no-such-command/],
  'has no PyPTO': [['sh', '-c', 'echo No module named pypto >&2; exit 3'], /No module[^]*without importing PyPTO/],
  'fails after a launch': [replay('feed_forward', 'crash'), /the words of the script[^]*the command failed/],
  'has a kernel that PyPTO cannot build': [replay('feed_forward', 'unbuilt'), /the words[^]*inside a kernel/],
  hangs: [replay('feed_forward', 'hang'), /--timeout gives it longer/, '--timeout', '1'],
  'hangs before it imports PyPTO': [['sleep', '60'], /--timeout gives it longer/, '--timeout', '1'],
  'runs no kernel': [replay('feed_forward', 'idle'), /ran no kernel/],
  'has a PyPTO that we cannot hook': [replay('feed_forward', 'unhookable'), /the words[^]*can hook.*JitCallable/],
  'writes nonsense': [
    ['sh', '-c', 'echo \'{"arch":"DAV_2201"}\n{"launch":7}\' >$PYTHONPATH/records.jsonl'],
    /is required/,
  ],
};

for (const [what, [command, message, ...flags]] of Object.entries(BAD_COMMANDS))
  test(`a command that ${what} is explained, and leaves nothing behind`, async () => {
    for (const [verb, ...more] of [['check'], ['tune', '--simulate', '--patch', 'tuned.patch']]) {
      const cwd = scripts();
      const before = readdirSync(cwd);
      const env = { TMPDIR: cwd, PYTHONPATH: '' };
      const { code, stdout, stderr } = await pypto(verb, [...flags, ...more], command, { cwd, env });
      assert.match(stderr, message);
      assert.deepEqual([code > 0, stdout], [true, '']);
      assert.deepEqual(
        readdirSync(cwd).filter((name) => name !== 'jobs.jsonl'),
        before,
      );
    }
  });

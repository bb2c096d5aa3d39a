import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { promisify } from 'node:util';
import { PLATFORM, matmul } from './support/fixtures.js';
import { executable, launch, root, scratch, serverFor, sharedServer, tilewright, until } from './support/server.js';
import { grid, range, studyOf } from './support/studies.js';

const naming = (workload) => ['--workload', JSON.stringify(workload), '--platform', PLATFORM];
const shell = (script, ...words) => ['--', 'sh', '-c', script, 'sh', ...words];
const linesOf = (path) => (existsSync(path) ? readFileSync(path, 'utf8').split('\n').slice(0, -1) : []);

/** Gone, or dead and waiting for an init that does not reap. */
function hasEnded(pid) {
  try {
    return /\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return true;
  }
}

describe('tune', () => {
  const server = sharedServer();
  const start = (study, args, options) =>
    launch(['tune', '--server', server.url, '--study', study.id, ...args], options);
  const resultsOf = async (study) => (await server.get(`/results?workload=${study.workload}`)).results;

  /** Runs one trial. */
  async function once(args, options, workload = grid(1)) {
    const study = await studyOf(server, { workload, budget: 1 });
    const run = await start(study, args, options).exited;
    return { ...run, study, result: (await resultsOf(study))[0] };
  }

  /** The result of the one config, of four, that runs this script. */
  async function failureOf(script, flags = [], options = {}) {
    const study = await studyOf(server, { workload: grid(2), budget: 4 });
    const args = [...flags, ...shell(`if [ {x}{y} = 11 ]; then ${script}; else echo 5; fi`)];
    assert.equal((await start(study, args, options).exited).code, 0);
    const [failure, ...others] = (await resultsOf(study)).filter(({ status }) => status !== 'ok');
    assert.deepEqual([failure.config, others], [{ x: 1, y: 1 }, []]);
    return failure;
  }

  for (const [output, samples, flags = []] of [
    ['warming up\ntime_us: 61.5\nfreed 3 buffers in 2 ms\n', [61.5]],
    ['time_ms=0.5\r\nTIME_MS = 1e-1\r\n', [500, 100]],
    ['{"size": 8, "time_s": 2}', [2e6]],
    ['compiled in 4 s\nkernel took 1.5 ms\n42\n', [1500]],
    ['compile_time_ms: 900\n12 µs\n', [12]],
    ['7\n 0.25 \n', [250], ['--unit', 'ms']],
    ['time_us: 1\navg latency 3.5, max 9\n', [3500], ['--pattern', 'latency ([0-9.]+)', '--unit', 'ms']],
    ['time_us: 2\nstatus: ok\n', [2, 2, 2], ['--repeats', '3']],
    ['\x1b[1;32mtime_us:\x1b[0m \x1b[36m61.5\x1b(B\x1b[m\n', [61.5]],
    ['\x1b]0;run 7\x07\x1b[2Ktook \x1b[38;5;208m1.5\x1b[0m ms\n', [1500]],
  ]) {
    test(`reads ${JSON.stringify(output)}`, async () => {
      assert.deepEqual((await once([...flags, '--', 'printf', '%s', output])).result.samples_us, samples);
    });
  }

  for (const [script, status, cause] of [
    ['echo time_us: 1; echo no device >&2; exit 3', 'runtime_error', /exit status 3/],
    ['kill -KILL $$', 'runtime_error', /Killed/],
    ['echo time_us: 1; echo status: wrong_result', 'wrong_result', /said so/],
    ['echo status=compile_error; exit 1', 'compile_error', /said so/],
  ]) {
    test(`\`${script}\` is a ${status}`, async () => {
      const result = await failureOf(script);
      assert.equal(result.status, status);
      assert.match(result.metrics.cause, cause);
      assert.equal(result.metrics.stderr, script.includes('>&2') ? 'no device\n' : '');
    });
  }

  for (const [command, message] of [
    [['no-such-benchmark'], /cannot run no-such-benchmark: No such file/],
    [['echo', 'all done'], /printed no time/],
    [['echo', 'time_us: 0'], /printed no time/],
    [['echo', 'time_us: 1,234'], /printed no time/],
  ]) {
    test(`\`${command.join(' ')}\` stores nothing and hands its trial back`, async () => {
      const { code, stderr, result, study } = await once(['--', ...command]);
      assert.deepEqual([code, result], [1, undefined]);
      assert.match(stderr, message);
      assert.equal((await server.get(`${study.path}/trials?state=waiting`)).total, 1);
    });
  }

  test('the config reaches arguments and variables as text, and the token does not', async () => {
    const cwd = scratch();
    const text = '$(touch made); {N} "x"';
    const workload = { name: 'text', space: { parameters: { mode: [text], N: [4], n: [true] } } };
    const script =
      'printf "%s\\n" "$@" "$TW_MODE" $TW_N $TW_n "$TILEWRIGHT_CONFIG" "[$TILEWRIGHT_TOKEN]" >seen; echo 1';
    const args = shell(script, '{mode}', '-n={N}x{n}', '{print} ${N}', '{mods}');
    const { stderr } = await once(args, { cwd, env: { TILEWRIGHT_TOKEN: 'secret', TW_N: 'stale' } }, workload);
    const config = JSON.stringify({ N: 4, mode: text, n: true });
    assert.deepEqual(linesOf(join(cwd, 'seen')), [
      text,
      '-n=4xtrue',
      '{print} ${N}',
      '{mods}',
      text,
      '4',
      'true',
      config,
      '[]',
    ]);
    assert.match(stderr, /did you mean \{mode\}/);
  });

  test('a planned workload gives its tile in parts and as Python, and its shapes', async () => {
    const cwd = scratch();
    const args = shell('printf "%s\\n" "$@" >seen; echo 1', '{cube.m}', '{cube.k.1}', '{workload}', '{python}');
    const { result } = await once(args, { cwd }, matmul(64, 128, 96));
    const [m, k, workload, python] = linesOf(join(cwd, 'seen'));
    assert.deepEqual([m, Number(k)], [result.config.cube.m.join(), result.config.cube.k[1]]);
    assert.equal((await server.post('/workloads', workload)).id, result.workload);
    assert.match(python, /^pypto\.set_cube_tile_shapes\(/);
  });

  test('a time-out ends all that the command started, even what ignores SIGTERM or left its group', async () => {
    const cwd = scratch();
    const script = 'trap "" TERM; sleep 600 & echo $! >pid; setsid sleep 600 & echo $! >>pid; wait';
    const result = await failureOf(script, ['--timeout', '2'], { cwd });
    assert.equal(result.status, 'timeout');
    await until(() => linesOf(join(cwd, 'pid')).every(hasEnded));
  });

  test('what a finished command leaves running is ended, and a flood of output does no harm', async () => {
    const cwd = scratch();
    const { result } = await once(
      shell('sleep 600 & echo $! >pid; head -c 3000000 /dev/zero | tr "\\0" x; echo; echo 5'),
      { cwd },
    );
    assert.equal(result.time_us, 5);
    await until(() => hasEnded(linesOf(join(cwd, 'pid'))[0]));
  });

  for (const signal of ['SIGINT', 'SIGTERM']) {
    test(`the lease is renewed while it runs, and ${signal} hands the trial back`, async () => {
      const cwd = scratch();
      const study = await studyOf(server, { workload: grid(3), budget: 3, lease_s: 0.2 });
      const run = start(study, shell('echo $$ >pid; exec sleep 600'), { cwd });
      const pid = await until(() => linesOf(join(cwd, 'pid'))[0]);
      const trial = async () => (await server.get(`${study.path}/trials`)).trials[0];
      const { expires_at: first } = await trial();
      await until(async () => (await trial()).expires_at > first);
      run.child.kill(signal);
      assert.match((await run.exited).stderr, /handed back[^]*interrupted/);
      assert.deepEqual([(await trial()).expires_at, await resultsOf(study), hasEnded(pid)], [null, [], true]);
    });
  }

  test('it leaves after --max-trials, and gives up after --max-failures in a row', async () => {
    const study = await studyOf(server, { workload: grid(5), budget: 20 });
    assert.match(
      (await start(study, ['--max-trials', '2', '--', 'echo', '9']).exited).stderr,
      /\[2\/20\] {2}best 9 us/,
    );
    const { code, stderr } = await start(study, ['--max-failures', '3', ...shell('echo no device >&2; false')]).exited;
    assert.equal(code, 1);
    assert.match(stderr, /no device[^]*tilewright: the command now fails \(exit status 1\) even for a config/);
    const waiting = await server.get(`${study.path}/trials?state=waiting`);
    assert.deepEqual([(await study.report()).told, waiting.total], [2, 3]);
  });

  for (const [kind, script, runs, { budget = 30, flags = [] } = {}] of [
    ['has a typo', 'ehco 5', 5],
    ['has a typo, on a small budget', 'ehco 5', 2, { budget: 2 }],
    ['has a typo, with --max-failures', 'ehco 5', 7, { flags: ['--max-failures', '7'] }],
    ['always hangs', 'sleep 600', 5, { flags: ['--timeout', '0.5'] }],
    ['never compiles', 'echo status: compile_error', 20],
    ['calls every result wrong', 'echo status: wrong_result', 6, { budget: 6 }],
    ['prints no time', 'true', 1],
  ]) {
    test(`a benchmark that ${kind} is stopped, and blames no tile`, async () => {
      const cwd = scratch();
      const study = await studyOf(server, { workload: grid(6), budget });
      const args = [...flags, ...shell(`echo >>runs; printf '\\033[31moops\\n' >&2; ${script}`)];
      const { code, stderr } = await start(study, args, { cwd }).exited;
      assert.deepEqual([code, linesOf(join(cwd, 'runs')).length, await resultsOf(study)], [1, runs, []]);
      assert.match(stderr, /^oops$/m);
      assert.equal((await start(study, ['--quiet', '--', 'echo', '5']).exited).code, 0);
      const { told, failed } = await study.report();
      assert.deepEqual([told, failed], [budget, 0]);
    });
  }

  test('a benchmark that breaks halfway keeps its times, and blames no tile', async () => {
    for (const budget of [5, 30]) {
      const study = await studyOf(server, { workload: grid(6), budget });
      const script = 'echo >>runs; [ $(wc -l <runs) -le 4 ] || { echo device lost >&2; exit 1; }; echo 5';
      const { code, stderr } = await start(study, shell(script)).exited;
      const statuses = (await resultsOf(study)).map(({ status }) => status);
      assert.deepEqual([code, statuses], [1, Array(4).fill('ok')]);
      assert.match(stderr, /device lost/);
    }
  });

  test('a working benchmark gets through a space in which most configs fail, and keeps their leases', async () => {
    const study = await studyOf(server, { workload: grid(4), budget: 16, lease_s: 2, remeasure: 'never' });
    await study.tell((await study.take())[0]);
    const [{ config }] = await resultsOf(study);
    const script = `[ {x}{y} = ${config.x}${config.y} ] && echo 5 || { sleep 0.45; false; }`;
    assert.equal((await start(study, shell(script)).exited).code, 0);
    const { state, failed } = await study.report();
    assert.deepEqual([state, failed], ['done', 15]);
    assert.ok((await server.get(`${study.path}/trials`)).trials.every(({ attempt }) => attempt === 1));
  });

  test('times that the chip cannot have achieved are warned of, once', async () => {
    const study = await studyOf(server, { workload: matmul(1024, 1024, 1024), budget: 3 });
    const { stderr } = await start(study, ['--quiet', '--', 'echo', '0.045']).exited;
    assert.match(stderr, /^warning: .*0\.045.*\n$/);
    assert.equal((await study.report()).impossible, 3);
  });

  test('a verdict is believed when the study has nothing else to run', async () => {
    assert.equal((await once(shell('echo status: wrong_result'))).result.status, 'wrong_result');
  });

  test('a script whose interpreter is missing is told so', async () => {
    const cwd = scratch();
    writeFileSync(join(cwd, 'bench'), '#!/usr/bin/pyhton\n', { mode: 0o755 });
    const { code, stderr, result } = await once(['--', './bench'], { cwd });
    assert.deepEqual([code, result], [1, undefined]);
    assert.match(stderr, /the interpreter that it names is missing/);
  });

  test('of more than 10,000 times, a fair sample is kept', async () => {
    const { result } = await once(shell('seq -f "time_us: %g" 40000'));
    assert.equal(result.samples_us.length, 10_000);
    for (const quarter of range(4)) {
      const count = result.samples_us.filter((time) => Math.ceil(time / 10_000) === quarter).length;
      assert.ok(Math.abs(count - 2500) < 200, `${count} from quarter ${quarter}`);
    }
  });

  test('a worker that is killed outright leaves nothing running', async () => {
    const cwd = scratch();
    const study = await studyOf(server, { workload: grid(1), budget: 1 });
    const script = 'trap "" TERM; sleep 600 & echo $! >pid; (setsid sleep 600 & echo $! >>pid); echo $$ >>pid; wait';
    const run = start(study, shell(script), { cwd });
    await until(() => linesOf(join(cwd, 'pid')).length === 3);
    run.child.kill('SIGKILL');
    await until(() => linesOf(join(cwd, 'pid')).every(hasEnded));
  });

  test('the Python example finishes a study', async () => {
    const { stdout } = await promisify(execFile)('python3', [join(root, 'examples/ask_tell.py'), server.url]);
    assert.match(stdout, /^fastest: \{'chunk_bytes': \d+, 'level': \d\} at [\d.]+ us$/m);
  });

  test('the CPU example tunes a real kernel', async () => {
    const example = join(root, 'examples/cpu-matmul/tune');
    const env = { ...process.env, TILEWRIGHT: executable, TILEWRIGHT_SERVER: server.url, SIZE: '100' };
    const { stdout } = await promisify(execFile)(example, ['--budget', '4', '--json'], { env });
    const study = JSON.parse(stdout);
    assert.deepEqual([study.state, study.told, study.failed], ['done', 4, 0]);
  });
});

test('workers with no server share one study in a local database', async () => {
  const cwd = scratch();
  writeFileSync(join(cwd, 'space.json'), JSON.stringify(grid(6)));
  const args = [
    'tune',
    '--workload',
    'space.json',
    '--platform',
    'laptop',
    '--external',
    '--budget',
    '30',
    '--name',
    'n',
  ];
  const run = () => tilewright([...args, '--json', ...shell('echo {x},{y} >>runs; echo {x}{y}')], { cwd });
  for (const { stdout, stderr } of await Promise.all(range(3).map(run))) {
    assert.ok(stdout, stderr);
    const study = JSON.parse(stdout);
    assert.deepEqual([study.id, study.told, study.winner.config], ['1', 30, { x: 1, y: 1 }]);
  }
  const runs = linesOf(join(cwd, 'runs'));
  assert.deepEqual([runs.length, new Set(runs).size], [30, 30]);
});

test('a server that is killed and started again loses and doubles nothing', async (t) => {
  const [server, cwd] = [await serverFor(t), scratch()];
  const script = 'echo {x},{y} >>runs; while [ $(wc -l <runs) = 3 ] && [ ! -e go ]; do sleep 0.02; done; echo 5';
  const run = launch(['tune', '--server', server.url, ...naming(grid(5)), '--budget', '8', ...shell(script)], { cwd });
  await until(() => linesOf(join(cwd, 'runs')).length === 3);
  await server.kill();
  writeFileSync(join(cwd, 'go'), '');
  await until(() => run.output.stderr.includes('retrying'));
  await server.start({ port: server.port });
  assert.equal((await run.exited).code, 0);
  const told = (await server.get('/results')).results.map(({ config }) => `${config.x},${config.y}`);
  assert.deepEqual([told.length, told.reverse()], [8, linesOf(join(cwd, 'runs'))]);
});

test('wrong flags are explained', async () => {
  for (const [args, message] of [
    [[], /one of --workload, --plan and --study/],
    [['--workload', 'w.json'], /--platform is required/],
    [['--workload', 'w.json', '--platform', PLATFORM], /w\.json/],
    [['--study', '1', '--budget', '5'], /--budget is for a new study/],
    [[...naming(grid(1)), '--pattern', 'took'], /parentheses/],
    [[...naming(grid(1)), '--unit', 'hours'], /--unit takes/],
  ]) {
    const { code, stderr } = await tilewright(['tune', ...args, '--', 'true']);
    assert.equal(code, 1);
    assert.match(stderr, message);
  }
});

test('a study, and one result, are retracted from the command line', async () => {
  const db = ['--db', join(scratch(), 'test.db')];
  const run = (...args) => tilewright([...args, ...db]);
  assert.equal((await tilewright(['tune', ...db, ...naming(grid(2)), '--', 'echo', '5'])).code, 0);
  assert.match((await run('retract', 'study', '1')).stderr, /--reason is required/);
  assert.match((await run('retract', 'plan', '1', '--reason', 'a test')).stderr, /say study, import or result/);
  assert.equal((await run('retract', 'study', '9', '--reason', 'a test')).code, 1);
  assert.equal((await run('retract', 'result', '2', '--reason', 'a test')).stdout, '1 results retracted\n');
  assert.equal((await run('retract', 'study', '1', '--reason', 'a test')).stdout, '3 results retracted\n');
  assert.equal((await run('export', 'jsonl')).stdout.includes('time_us'), false);
});

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { PLATFORM, cube, matmul, matmulGraph, subjectOf, tensor } from './support/fixtures.js';
import { importer, sample, samplePath } from './support/imports.js';
import { data, scratch, serverFor, sharedServer, tilewright } from './support/server.js';

const counts = ({ format, rows, stored, duplicates, skipped }) => [format, rows, stored, duplicates, skipped.length];

describe('import', () => {
  const server = sharedServer();
  const { load, resultsOf } = importer(server);
  const refusal = (body, query = '') => server.expect(422, 'POST', `/imports?${query}`, body);

  test("a profile's rows time the vendor's kernel on a plan's workload, unless that would be a guess", async () => {
    const reply = await load(sample('kernel_details.csv'));
    assert.deepEqual(counts(reply), ['kernel_details', 6, 5, 0, 1]);
    assert.deepEqual(reply.skipped, [{ line: 7, why: 'a duration of zero means that it was not measured' }]);
    const gemm = { op: 'Gemm', inputs: [tensor([96, 1536]), tensor([3072, 1536])], attrs: { transB: 1 } };
    const { vendor } = await (await subjectOf(server, gemm)).options();
    assert.deepEqual([vendor.median_us, vendor.count], [80.25, 2]);
    const [, , square, sum, misshapen] = await resultsOf(reply);
    assert.deepEqual([square.workload_title, misshapen.workload_title], ['aclnnMatmul', 'aclnnAdd']);
    assert.match(sum.workload_title, /^ReduceSum/);
  });

  test("a layer norm's row finds its axes from the scale, whichever version of the operator ran", async () => {
    await load(
      'Name,Type,Duration(us),Input Shapes,Input Data Types,Output Shapes,Output Data Types\n' +
        'a,LayerNormV3,7,"6,8,32;8,32;8,32",FLOAT;FLOAT;FLOAT,"6,8,32",FLOAT\n' +
        'b,LayerNormV4,9,"6,8,32;2;8,32;8,32",FLOAT;INT32;FLOAT;FLOAT,"6,8,32",FLOAT\n',
    );
    const inputs = [
      [6, 8, 32],
      [8, 32],
      [8, 32],
    ].map((shape) => tensor(shape, 'float32'));
    const norm = await subjectOf(server, { op: 'LayerNormalization', inputs, attrs: { axis: 1 } });
    assert.equal((await norm.options()).vendor.median_us, 8);
  });

  test('the same file adds nothing, however it was saved', async () => {
    const clean = sample('kernel_details.csv');
    await load(clean);
    const semicolons = clean.replace(/"""[^"]*"""|[^,\n]*;[^,\n]*|,/g, (part) =>
      part === ',' ? ';' : part.startsWith('"') ? part : `"${part}"`,
    );
    const variants = [
      `\ufeff${clean.replaceAll('\n', '\r\n')}`,
      clean.replaceAll('\n', '\r').trimEnd(),
      `Profile of step 3\n\n${clean.replace('Duration(us)', 'DURATION (us)').replace('\naclnnSum', '\n,,,\naclnnSum')}`,
      semicolons.replaceAll('80.25', '80,25'),
    ];
    for (const variant of variants) assert.deepEqual(counts(await load(variant)), ['kernel_details', 6, 0, 5, 1]);
  });

  test('a file that cannot be trusted is refused with its line', async () => {
    const malformed = (body) => server.expect(400, 'POST', `/imports?platform=${PLATFORM}`, body);
    assert.match((await malformed('Name,Duration(us)\na,1\n"b,2\nc,3\n')).detail, /line 3.*quote/);
    assert.match((await malformed(Buffer.from('Name,Duration(us)\n', 'utf16le'))).detail, /UTF-8/);
    assert.match((await refusal('a,b\n1,2\n')).detail, /no known header/);
  });

  test('an import is retracted whole, and can then be made again', async () => {
    const reply = await load(sample('OpBasicInfo.csv'));
    assert.deepEqual((await resultsOf(reply))[0].metrics, { block_dim: 8, current_mhz: 1650, rated_mhz: 1800 });
    assert.deepEqual(await server.post(`/imports/${reply.id}/retraction`, { reason: 'throttled' }), { retracted: 1 });
    assert.equal((await server.get(`/workloads/${reply.workloads[0].id}/options?platform=${PLATFORM}`)).total, 0);
    assert.deepEqual(counts(await load(sample('OpBasicInfo.csv'))), ['op_basic_info', 1, 1, 0, 0]);
  });

  test("mstuner's M, N, K tiles become cube tiles", async () => {
    const reply = await load(sample('mstuner.csv'));
    assert.deepEqual(counts(reply), ['mstuner_catlass', 3, 2, 0, 1]);
    const [plain, grouped] = await resultsOf(reply);
    assert.deepEqual(plain.config.cube, { m: [64, 64], k: [32, 256, 256], n: [128, 128], split_k: false });
    const gemm = { op: 'Gemm', inputs: [tensor([256, 1024]), tensor([512, 1024])], attrs: { transB: 1 } };
    assert.equal(plain.workload, (await subjectOf(server, gemm)).id);
    assert.equal(grouped.config.l1, '128x256x256');
  });

  test("PyPTO's file is asked about, and its estimates are not stored", async () => {
    const file = sample('config_perf.csv');
    const shape = 'm=512&k=512&n=512&dtype=float16';
    assert.equal((await refusal(file)).needs, 'platform');
    assert.equal((await refusal(file, `platform=${PLATFORM}`)).needs, 'workload');
    assert.equal((await refusal(file, `platform=${PLATFORM}&${shape}`)).needs, 'order');
    const reply = await load(file, `${shape}&order=mL0,mL1,kL0,kL1,nL0,nL1`);
    assert.match(reply.skipped[0].why, /estimate/);
    const retyped = await load(
      `${file.replace('is_real', 'Is Real')}Total,87.4,,,\r\n`,
      `${shape}&order=mL0,mL1,kL0,kL1,nL0,nL1`,
    );
    assert.deepEqual(counts(retyped), ['pypto', 4, 0, 2, 2]);
    const [timed, failed] = await resultsOf(reply);
    assert.deepEqual([timed.config, timed.time_us, failed.status], [cube(128, 256), 47.3, 'runtime_error']);
  });

  test("a script's own CSV needs only parameters and a time", async () => {
    const results = await resultsOf(await load('block,layout,time_ms\n16,row,0.5\n128,col,0.25\n', 'workload=mine'));
    assert.deepEqual([results[1].config, results[1].time_us], [{ block: 128, layout: 'col' }, 250]);
  });

  const profiles = data('result-files');
  test('real profiles keep every microsecond', { skip: profiles.skip }, async () => {
    const totals = [
      ['op_summary_block_num.csv', 139, 887161.064],
      ['op_summary_block_dim.csv', 45, 35137.376],
      ['kernel_details_cann83.csv', 150, 231379.4],
      ['kernel_details_level0.csv', 150, 77900.618],
      ['kernel_details_2023.csv', 150, 362679.82],
      ['mstuner_catlass_excerpt.csv', 1, 12.74],
      ['mskpp_autotune.log', 12, 825.034],
    ];
    for (const [name, rows, sum] of totals) {
      const reply = await load(readFileSync(join(profiles.path, name)), 'm=1024&k=6144&n=256&dtype=float16');
      assert.deepEqual([reply.rows, reply.stored + reply.skipped.length], [rows, rows], name);
      const stored = (await resultsOf(reply)).reduce((total, result) => total + result.time_us, 0);
      assert.ok(Math.abs(stored - sum) < 0.01, `${name}: ${stored}`);
    }
    const [best] = (await (await subjectOf(server, matmul(1024, 6144, 256))).options()).options;
    assert.deepEqual([best.config.cube.k, best.measured.median_us], [[128, 512, 512], 45.426]);
  });

  const tuners = data('result-files-tuners');
  test('a T4 result that contradicts itself on correctness is listed, and not stored as a time', async () => {
    const entry = { invalidity: 'correct', measurements: [{ name: 'time', value: 2, unit: 'ms' }] };
    const results = [0, 1].map((correctness) => ({ ...entry, correctness, configuration: { block: correctness } }));
    const reply = await load(JSON.stringify({ results }), 'workload=doubtful');
    assert.deepEqual(counts(reply), ['t4', 2, 1, 0, 1]);
    assert.match(reply.skipped[0].why, /"correctness" is 0/);
  });

  test('a Kernel Tuner cache with more parameters than a config holds is refused at once', async () => {
    const cache = { kernel_name: 'wide', tune_params_keys: Array(257).fill('a'), cache: { 1: { a: 1, time: 1 } } };
    assert.match((await refusal(JSON.stringify(cache), `platform=${PLATFORM}`)).detail, /limit of 256/);
  });

  test('Kernel Tuner caches, interrupted too, and T4 agree', { skip: tuners.skip }, async () => {
    const cache = readFileSync(join(tuners.path, 'kernel-tuner-cache.json'), 'utf8');
    assert.deepEqual(counts(await load(cache.slice(0, -40))), ['kernel_tuner', 21, 20, 0, 1]);
    assert.deepEqual(counts(await load(`${cache.slice(0, -3)},`)), ['kernel_tuner', 21, 1, 20, 0]);
    const whole = await load(cache);
    const t4 = await load(readFileSync(join(tuners.path, 't4-results.json')), 'workload=convolution');
    const ranking = async ({ workloads }) => {
      const { options } = await server.get(`/workloads/${workloads[0].id}/options?platform=${PLATFORM}`);
      return options.map(({ config, measured, failures }) => [config, measured?.median_us, failures]);
    };
    assert.deepEqual(await ranking(t4), await ranking(whole));
    assert.ok(Math.abs((await ranking(t4))[0][1] / 553.6 - 1) < 0.01);
  });
});

describe('export', () => {
  const server = sharedServer();
  let subject;

  test('JSON Lines and CSV import back unchanged, and are no news to their own database', async (t) => {
    subject = await subjectOf(server, matmul(256, 256, 256));
    await subject.measure(cube(64, 64), [10.1, 0.30000000000000004], { env: { cann: '8.3' }, metrics: { watts: 3 } });
    await subject.measure(null, [20], { env: { cann: '8.3' }, key: '-1', source: '=HYPERLINK("x"),\n"y"' });
    await subject.measure(cube(32, 64), undefined, { status: 'timeout', env: '8.2' });
    const twin = { workload: { name: '@name' }, platform: PLATFORM, config: { block: 1 }, time_us: 5 };
    await server.post('/results', { results: Array.from({ length: 1200 }, () => twin) });

    const lines = await server.get('/exports/results');
    assert.equal(lines.trimEnd().split('\n').length, 1203);
    for (const format of ['jsonl', 'csv']) {
      const file = await server.get(`/exports/results?format=${format}`);
      assert.deepEqual(counts(await server.post('/imports', file)).slice(1), [1203, 0, 1203, 0]);
      const other = await serverFor(t);
      assert.deepEqual(counts(await other.post('/imports', file)).slice(1), [1203, 1203, 0, 0]);
      assert.equal(await other.get('/exports/results'), lines);
    }
  });

  test('no CSV cell starts like a formula', async () => {
    const csv = await server.get('/exports/results?format=csv');
    assert.ok(csv.includes(`"'=HYPERLINK(`) && csv.includes(`"'@name"`) && csv.includes(`"'-1"`));
  });

  test('T4 holds one series, in milliseconds', async () => {
    await server.expect(422, 'GET', '/exports/results?format=t4');
    const env = encodeURIComponent('{"cann":"8.3"}');
    const t4 = await server.get(`/exports/results?format=t4&workload=${subject.id}&platform=${PLATFORM}&env=${env}`);
    assert.deepEqual(t4.results[1].times.runtimes, [0.02]);
    const reply = await server.post(`/imports?platform=Ascend910B2&workload=${subject.id}`, JSON.stringify(t4));
    assert.deepEqual(counts(reply), ['t4', 2, 2, 0, 0]);
  });

  test('a line needs no optional field, and a later version is refused by name', async () => {
    const line = { ...subject.names, config: cube(16, 16), time_us: 99 };
    assert.equal((await server.post('/imports', JSON.stringify(line))).stored, 1);
    const problem = await server.expect(422, 'POST', '/imports', JSON.stringify({ version: 999, ...line }));
    assert.match(problem.detail, /version 999/);
  });
});

test('the commands import and export with no server', async () => {
  const cwd = scratch();
  const imported = await tilewright(['import', samplePath('mstuner.csv'), '--platform', 'ascend910b1'], { cwd });
  assert.match(
    imported.stdout,
    /mstuner_catlass, 3 rows: 2 stored, 0 already there, 1 skipped \(import 1\)\n {2}line 3: /,
  );
  assert.equal((await tilewright(['export', 'csv'], { cwd })).stdout.trimEnd().split('\r\n').length, 3);
  assert.match((await tilewright(['import', '--retract', '1', '--reason', 'a test'], { cwd })).stdout, /^2 results/);
  assert.equal((await tilewright(['export', 'jsonl'], { cwd })).stdout, '');
});

describe('tiles as files', () => {
  const server = sharedServer();
  const cwd = scratch();
  const command = (...args) => tilewright(['export', ...args, '--server', server.url], { cwd });
  const graph = { ...matmulGraph(512, 512, 512), name: 'line\nbreak' };
  writeFileSync(join(cwd, 'graph.json'), JSON.stringify(graph));

  test("a plan's tiles are Python that runs", async () => {
    const proposal = { workload: matmul(512, 512, 512), platform: PLATFORM, config: cube(128, 128), reason: 'a test' };
    await server.post(`/proposals/${(await server.post('/proposals', proposal)).id}/reviews`, { verdict: 'approve' });
    await command('python', 'graph.json', '--platform', PLATFORM, '--output', 'tiles.py');
    writeFileSync(join(cwd, 'pypto.py'), 'def set_cube_tile_shapes(*sizes): print(sizes[0])');
    assert.equal(
      execFileSync('python3', ['-c', 'import tiles; tiles.set_tiles_0()'], { cwd, encoding: 'utf8' }),
      '[128, 128]\n',
    );
  });

  test("the top options go to PyPTO's tuner, and its results come back to them", async () => {
    const subject = await subjectOf(server, matmul(96, 1536, 3072));
    const [first] = (await subject.options()).options;
    const { stdout } = await command(
      'tuner-config',
      '--workload',
      subject.id,
      '--platform',
      PLATFORM,
      '--script',
      'k.py',
      '--line',
      '40',
    );
    const [entry] = JSON.parse(stdout).files[0]['k.py'];
    assert.equal(entry.line, 40);
    const query = `platform=${PLATFORM}&workload=${subject.id}&order=mL0,mL1,kL0,kAL1,kBL1,nL0,nL1,splitK`;
    await server.post(`/imports?${query}`, `combination,t,time(us)\ncombination_0,"[${entry.t[0]}]",47.3\n`);
    assert.deepEqual((await subject.results()).results[0].config.cube, first.config.cube);
  });

  test("a config that gave a wrong result is not handed to PyPTO's tuner", async () => {
    const subject = await subjectOf(server, matmul(384, 768, 640));
    const [{ config }] = (await subject.options()).options;
    const path = `/exports/tuner-config?workload=${subject.id}&platform=${PLATFORM}&line=7`;
    const tiles = async () => (await server.get(path)).files[0]['my_kernel.py'][0].t;
    const [first, ...rest] = await tiles();
    assert.deepEqual(first.slice(0, 7), [...config.cube.m, ...config.cube.k, ...config.cube.n]);
    await server.post('/results', { workload: subject.id, platform: PLATFORM, config, status: 'wrong_result' });
    assert.deepEqual(await tiles(), rest);
    await server.expect(422, 'GET', `${path}&count=1`);
  });
});

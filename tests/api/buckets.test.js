// Several values of a dimension in one request.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { promisify } from 'node:util';
import { PLATFORM, matmul, matmulGraph } from './support/fixtures.js';
import { root, scratch, serverFor, sharedServer, tilewright } from './support/server.js';
import { studyOf } from './support/studies.js';

const python = process.env.TILEWRIGHT_PYPTO_V1;
const ROWS = [1, 16, 48, 64, 128, 256, 512, 1024];
const MODEL = JSON.parse(readFileSync(join(root, 'tests/fuzz/seeds/model/dense.json'), 'utf8'));

/** Every way to take `count` of the items. */
const subsets = (items, count) =>
  count === 0
    ? [[]]
    : items.flatMap((item, i) => subsets(items.slice(i + 1), count - 1).map((rest) => [item, ...rest]));

function fileOf(graph) {
  const file = join(scratch(), 'graph.json');
  writeFileSync(file, JSON.stringify(graph));
  return file;
}

describe('buckets', () => {
  const server = sharedServer();
  const plan = (graph, dims, more) => server.post('/plans?view=compact', { graph, platform: PLATFORM, dims, ...more });

  test('each has the plan that it has alone, and equal layers are one entry', async () => {
    const { plans, buckets } = await plan(MODEL, { seq: [16, 1], batch: [2, 8], past: 30 });
    assert.deepEqual(
      plans.map(({ dims }) => [dims.seq, dims.batch]),
      [
        [16, 2],
        [16, 8],
        [1, 2],
        [1, 8],
      ],
    );
    for (const [index, made] of plans.entries()) {
      assert.deepEqual(await plan(MODEL, made.dims), made);
      const cells = buckets.kernels.map((kernel) => kernel.buckets[index]).filter(Boolean);
      assert.equal(
        cells.reduce((sum, { count }) => sum + count, 0),
        made.kernel_count,
      );
      for (const { group, time_us, bound, config } of cells) {
        assert.deepEqual(
          [time_us, bound, config],
          ['time_us', 'bound', 'config'].map((key) => made.groups[group][key]),
        );
      }
    }
    const down = buckets.kernels.find(({ nodes }) => nodes.includes('layers/0/mlp/down_proj'));
    assert.ok(down.nodes.length >= 2 && down.buckets.every(Boolean));
  });

  test("the tiles are valid and within the loss, and no fewer of the buckets' own would be", async () => {
    const counts = [];
    for (const loss of [0, 0.03, 0.15, 10]) {
      const [kernel] = (await plan(matmulGraph('m', 1024, 2048), { m: ROWS }, { loss })).buckets.kernels;
      const lossOf = async (config, index) => {
        const request = { platform: PLATFORM, workload: matmul(ROWS[index], 1024, 2048), config };
        const check = await server.post('/tilings/check', request);
        return check.valid ? check.predicted_us / kernel.buckets[index].time_us - 1 : Infinity;
      };
      const serves = async (config) => Promise.all(ROWS.map(async (_, i) => (await lossOf(config, i)) <= loss + 1e-5));
      for (const [index, cell] of kernel.buckets.entries()) {
        const found = Math.max(await lossOf(kernel.tiles[cell.tile].config, index), 0);
        assert.ok(cell.loss <= loss && Math.abs(found - cell.loss) < 1e-4, `${found} for ${JSON.stringify(cell)}`);
      }
      const own = await Promise.all(kernel.buckets.map(({ config }) => serves(config)));
      assert.ok(!subsets(own, kernel.tiles.length - 1).some((set) => ROWS.every((_, i) => set.some((row) => row[i]))));
      counts.push(kernel.tiles.length);
    }
    assert.ok(counts[0] > counts[2] && counts.at(-1) === 1, `${counts}`);
  });

  test('a tile does not serve where it went wrong, nor replace a measured one unmeasured', async () => {
    const kernelOf = async () =>
      (await plan(matmulGraph('m', 512, 768), { m: [64, 128] }, { loss: 10 })).buckets.kernels[0];
    const report = (cell, config, outcome) =>
      server.post('/results', { workload: cell.workload, platform: PLATFORM, config, ...outcome });
    const before = await kernelOf();
    const [{ config }] = before.tiles;
    await report(before.buckets[1], config, { status: 'wrong_result' });
    const after = await kernelOf();
    assert.notDeepEqual(after.tiles[after.buckets[1].tile].config, config);
    for (const cell of after.buckets) await report(cell, cell.config, { samples_us: Array(8).fill(cell.time_us) });
    const measured = await kernelOf();
    assert.deepEqual(
      measured.buckets.map(({ source, tile }) => [source, measured.tiles[tile].config]),
      measured.buckets.map((cell) => ['measured', cell.config]),
    );
  });

  test("a dispatch on two dimensions is Python that picks each bucket's tile, and each stage's", async () => {
    const { plans, buckets } = await plan(MODEL, { seq: [300, 1], batch: [2, 64], past: 30 }, { dispatch: 'size' });
    const cwd = scratch();
    writeFileSync(join(cwd, 'tiles.py'), buckets.python);
    const expected = buckets.kernels.flatMap((kernel, index) =>
      kernel.buckets.flatMap((cell, bucket) => {
        const config = cell && kernel.tiles[cell.tile].config;
        const vec = config?.stages?.v2.vec ?? config?.vec;
        const { seq, batch } = plans[bucket].dims;
        const call = `tiles.set_tiles_${index}(${seq}, ${batch}${config?.stages ? ', "v2"' : ''})`;
        return vec && kernel.tiles[cell.tile].python
          ? [`${call}; assert seen.pop() == ${JSON.stringify(vec.shape)}`]
          : [];
      }),
    );
    assert.ok(expected.length > 20 && expected.some((line) => line.includes('"v2"')));
    // Only the file's branches are under test, so the setters just note their calls.
    const prelude = `import sys, types; seen = []
sys.modules["pypto"] = types.SimpleNamespace(set_vec_tile_shapes=lambda *shape: seen.append(list(shape)), set_cube_tile_shapes=lambda *_, **__: None)
import tiles`;
    await promisify(execFile)('python3', ['-c', [prelude, ...expected].join('\n')], { cwd });
  });

  test('a request that fails in one bucket names it, and stores nothing', async () => {
    const { total } = await server.get('/plans');
    const send = (dims, more) =>
      server.expect(422, 'POST', '/plans', { graph: MODEL, platform: PLATFORM, dims, ...more });
    const range = (count) => Array.from({ length: count }, (_, i) => i + 1);
    for (const [dims, more, pointer, message] of [
      [{ seq: [1, 7, 0] }, {}, '/dims', /^with seq=0: /],
      [{ seq: [4, 2, 4] }, {}, '/dims', /"seq" lists 4 twice/],
      [{ seq: range(12), past: range(12) }, {}, '/dims', /more than 128 buckets/],
      [{ seq: [] }, {}, '/dims/seq', /expected/],
      [{ seq: [1, 'x'] }, {}, '/dims/seq/1', /expected/],
      [{ seq: [1, 2] }, { loss: -1 }, '/loss', /a share from 0/],
      [{ seq: [2, 4] }, { dispatch: 'unroll' }, '/dispatch', /1 among them/],
    ]) {
      const problem = await send({ batch: 3, past: 5, ...dims }, more);
      assert.match(problem.detail, message);
      assert.equal(problem.pointer, pointer);
    }
    assert.equal((await server.get('/plans')).total, total);
  });

  test('one study tunes them all, and a bucket starts from its neighbour', async () => {
    const { plans } = await plan(matmulGraph('m', 640, 384), { m: [256, 512] });
    const [small, large] = plans.map(({ groups }) => groups[0].workload);
    const { options } = await server.get(`/workloads/${large}/options?platform=${PLATFORM}&limit=12`);
    const { config, predicted_us } = options.at(-1);
    await server.post('/results', { workload: small, platform: PLATFORM, config, samples_us: [predicted_us] });
    const study = await studyOf(server, { plan: plans.map(({ id }) => id).join(), budget: 12 });
    assert.equal(study.workload_count, 2);
    const trials = await study.finish(() => ({ time_us: 2 * predicted_us }));
    assert.deepEqual(new Set(trials.map(({ workload }) => workload)), new Set([small, large]));
    const opening = trials.filter(({ workload }) => workload === large).slice(0, 2);
    assert.deepEqual(opening[1].config, config);

    const other = await plan(matmulGraph('m', 640, 384), { m: 256 }, { platform: 'Ascend910B3' });
    const problem = await server.expect(422, 'POST', '/studies', { plan: `${plans[0].id},${other.id}`, budget: 4 });
    assert.match(problem.detail, /one platform/);
  });

  test('the command gives the same plans, a table and a dispatch', async (t) => {
    const fresh = await serverFor(t);
    const graph = matmulGraph('lambda', 1024, 2048);
    const run = (...args) =>
      tilewright(['plan', fileOf(graph), '--platform', PLATFORM, '--dim', 'lambda=512,1,16', ...args]);
    const served = await fresh.post('/plans', {
      graph,
      platform: PLATFORM,
      dims: { lambda: [512, 1, 16] },
      dispatch: 'size',
      loss: 0.02,
    });
    const printed = JSON.parse((await run('--json', '--dispatch', 'size', '--loss', '2%')).stdout);
    assert.deepEqual(
      [printed.plans.map(({ id }) => id), printed.buckets],
      [served.plans.map(({ id }) => id), served.buckets],
    );
    assert.equal((await run('--dispatch', 'size', '--loss', '2%')).stdout, served.buckets.python);
    assert.match(served.buckets.python, /def set_tiles_0\(DIM_0: int\)[^]*if DIM_0 <= 16:\n +pypto.set_cube[^]*else:/);
    assert.match(
      (await run('--loss', '2%')).stdout,
      /lambda=16 .* (memory|launch) +tile \d +\+\d\.\d% +pypto[^]*tile 2: pypto/,
    );
    assert.match((await run('--loss', '5')).stderr, /such as 5%/);
    const { stderr } = await tilewright([
      'export',
      'lock',
      fileOf(graph),
      '--server',
      server.url,
      '--platform',
      PLATFORM,
      '--dim',
      'lambda=1,2',
    ]);
    assert.match(stderr, /one value here/);
  });

  test(
    'PyPTO compiles a loop with the tile of each unroll level',
    { skip: !python && 'TILEWRIGHT_PYPTO_V1 is not set' },
    async () => {
      const { buckets } = await plan(
        matmulGraph('m', 512, 512),
        { m: [1, 16, 256] },
        { dispatch: 'unroll', loss: 0, platform: 'Ascend910B2' },
      );
      const cwd = scratch();
      writeFileSync(join(cwd, 'tiles.py'), buckets.python);
      writeFileSync(
        join(cwd, 'kernel.py'),
        `import json, pypto, tiles, torch
used = {}

def set_and_note(level):
    tiles.set_tiles_0(level)
    used[level] = pypto.get_cube_tile_shapes()[0]

@pypto.frontend.jit(runtime_options={"run_mode": pypto.RunMode.SIM})
def kernel(a: pypto.Tensor([pypto.DYNAMIC, 512], pypto.DT_FP16), b: pypto.Tensor([512, 512], pypto.DT_FP16),
           out: pypto.Tensor([pypto.DYNAMIC, 512], pypto.DT_FP16)):
    for start, level in pypto.loop_unroll(0, a.shape[0], 1, name="rows", unroll_list=tiles.UNROLL_LIST):
        set_and_note(level)
        pypto.assemble(pypto.matmul(pypto.view(a, [level, 512], [start, 0]), b, pypto.DT_FP16), [start, 0], out)

pypto.frontend.parser.entry.JitCallableWrapper._run_with_cpu = lambda *_: None  # Compile, and do not simulate.
kernel(*(torch.empty([rows, 512], dtype=torch.float16) for rows in (273, 512, 273)))
print(json.dumps(used))
`,
      );
      const { stdout } = await promisify(execFile)(python, ['kernel.py'], { cwd });
      const [{ tiles, buckets: cells }] = buckets.kernels;
      assert.deepEqual(
        Object.values(JSON.parse(stdout.trim().split('\n').at(-1))),
        cells.map(({ tile }) => tiles[tile].config.cube.m),
      );
    },
  );
});

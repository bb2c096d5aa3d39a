import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { root, sharedServer } from './support/server.js';

const stitchCases = JSON.parse(readFileSync(join(root, 'tests/cases/dynamic-stitch.json'), 'utf8'));
const tensor = (shape, dtype = 'float16') => ({ shape, dtype });
const matmul = { op: 'MatMul', inputs: [tensor([512, 1024]), tensor([1024, 2048])] };
const platform = 'Ascend910B1';

function stitchOf({ indices, x, y, n = indices.length, dtype = 'float32', indices_dtype = 'int32' }) {
  const inputs = [...indices.map((shape) => tensor(shape, indices_dtype)), ...x.map((shape) => tensor(shape, dtype))];
  return { op: 'DynamicStitch', inputs, outputs: [tensor(y, dtype)], attrs: { N: n } };
}

function withoutTrailingZeros(value) {
  return Array.isArray(value) ? value.slice(0, value.findLastIndex((item) => item !== 0) + 1) : value;
}

describe('tilings', () => {
  const server = sharedServer();
  const tile = (body) => server.expect(200, 'POST', '/tilings', body);
  const refusal = (body) => server.expect(422, 'POST', '/tilings', body);

  for (const { name, cores, ub_size, expect, ...shapes } of stitchCases) {
    test(`DynamicStitch matches CANN: ${name}`, async () => {
      const figures = { CORE_NUM: cores, UB_SIZE: ub_size };
      const chips = [
        { compile_info: { hardware_info: { ...figures, socVersion: 'Ascend950' } } },
        { compile_info: JSON.stringify({ hardware_info: figures }), platform: 'Ascend950PR_9579' },
      ];
      for (const chip of chips) {
        const reply = await (expect.ok ? tile : refusal)({ ...stitchOf(shapes), ...chip });
        if (!expect.ok) continue;
        for (const key of ['tiling_key', 'block_dim', 'workspace_sizes'])
          assert.deepEqual(reply[key], expect[key], key);
        const fields = Object.entries(reply.tiling_data).map(([key, value]) => [key, withoutTrailingZeros(value)]);
        assert.deepEqual(Object.fromEntries(fields), expect.tiling_data);
        assert.equal(
          createHash('sha256').update(reply.tiling_data_hex, 'hex').digest('hex'),
          expect.tiling_data_sha256,
        );
        assert.deepEqual([reply.local_memory_size, reply.schedule_mode], [ub_size - 65536, 1]);
      }
    });
  }

  const small = { indices: [[4], []], x: [[4, 3], [3]], y: [5, 3] };

  test('DynamicStitch gives its phases and its launch arguments', async () => {
    const reply = await tile({ ...stitchOf(small), platform: 'NpuArch5102' });
    assert.deepEqual(Object.keys(reply.phases_us), ['clear', 'deduplicate', 'write_back', 'scatter']);
    assert.deepEqual(
      reply.launch_arguments.map(({ kind, offset, size }) => `${kind} ${offset} ${size}`),
      [
        'input_list 0 8',
        'input_list 8 8',
        'output 16 8',
        'workspace 24 8',
        'tiling_address 32 8',
        'tiling_data 40 2104',
        'list_descriptor 2144 56',
        'list_descriptor 2200 64',
      ],
    );
  });

  test('DynamicStitch handles what CANN mishandles', async () => {
    const on = (hardware_info, shapes) => ({ ...stitchOf({ ...small, ...shapes }), compile_info: { hardware_info } });
    assert.equal((await tile(on({}, { y: [0, 3] }))).block_dim, 1);
    assert.equal((await tile(on({}, { indices: [[0]], x: [[0, 3]] }))).block_dim, 1);
    await tile(on({ UB_SIZE: 65856 }));
    assert.match((await refusal(on({ UB_SIZE: 65855 }))).detail, /65856 bytes of UB/);
    assert.equal((await refusal(on({ CORE_NUM: 0 }))).pointer, '/compile_info/hardware_info/CORE_NUM');
    assert.match((await refusal(on({ socVersion: 'Ascend910B' }))).detail, /AI CPU/);
    await refusal(on({}, { indices: [[4]], x: [[4]], y: [] }));
    await refusal(on({}, { indices: [[4]], x: [[4, 3]], n: 2 ** 32 + 1 }));
    await refusal(on({}, { y: [2 ** 31, 3] }));
    await refusal(on({}, { indices: [[2 ** 31]], x: [[2 ** 31, 3]] }));
  });

  test('a search lists its runners-up, and a check of its winner agrees', async () => {
    const best = await tile({ ...matmul, platform, alternatives: 3 });
    const times = [best, ...best.alternatives].map((option) => option.predicted_us);
    assert.equal(times.length, 4);
    assert.deepEqual(
      times,
      [...times].sort((a, b) => a - b),
    );
    const checked = await tile({ workload: matmul, platform, config: best.config, template: best.tiler });
    assert.deepEqual([checked.predicted_us, checked.tiling_data_hex], [best.predicted_us, best.tiling_data_hex]);
  });

  test('a refused config gets its violations and a valid neighbour', async () => {
    const config = { cube: { m: [512, 512], k: [256, 256, 256], n: [128, 128] } };
    const { violations, nearest } = await refusal({ ...matmul, platform, config });
    assert.ok(violations.some(({ rule, detail }) => /l0a/.test(rule) && /65,?536/.test(detail)));
    await tile({ ...matmul, platform, config: nearest });
  });

  test('hardware_info overrides a platform, or stands in for one', async () => {
    const capacities = async (chip) => {
      const { buffers } = await tile({ ...matmul, ...chip });
      return [buffers.l1.capacity, buffers.l0c.capacity];
    };
    const compile_info = { hardware_info: { L1_SIZE: 1 << 20, load3d_constraints: '1' } };
    assert.deepEqual(await capacities({ compile_info, platform: 'Ascend950PR_9579' }), [1 << 20, 262144]);
    assert.deepEqual(await capacities({ compile_info }), [1 << 20, 131072]);
    assert.deepEqual(await capacities({ compile_info: {}, platform }), [524288, 131072]);
  });

  test('the cache tells apart types, attributes, configs and platforms', async () => {
    const square = (dtype) => [tensor([256, 256], dtype), tensor([256, 256], dtype)];
    const first = { op: 'Gemm', inputs: square(), platform };
    const cube = (m_l1) => ({ cube: { m: [64, m_l1], k: [64, 64], n: [64, 64] } });
    const changes = [
      {},
      { inputs: square('float32') },
      { attrs: { transB: 1 } },
      { platform: 'Ascend910B2' },
      { config: cube(64) },
      { config: cube(128) },
    ];
    for (const change of changes) {
      const missed = await tile({ ...first, ...change });
      assert.equal(missed.cache, 'missed');
      assert.deepEqual(await tile({ ...first, ...change }), { ...missed, cache: 'hit' });
      assert.deepEqual(await tile({ ...first, ...change, cache: false }), { ...missed, cache: 'disabled' });
    }
  });

  test("compile info may name the user's own platform", async () => {
    const { name } = await server.post('/platforms', { name: 'Bench910', base: 'Ascend910B1' });
    const compile_info = { hardware_info: { socVersion: name, CORE_NUM: 2 } };
    const reply = await server.post('/tilings', { ...matmul, platform: name, compile_info });
    assert.deepEqual([reply.platform, reply.block_dim], [name, 2]);
  });

  test('a wrong request names the field and the cause', async () => {
    await server.post('/platforms', { name: 'A100' });
    const cases = [
      [{}, '/platform', /platform.*compile_info/],
      [{ platform: 'A100' }, '/platform', /external/],
      [{ platform: 'Ascend910B9' }, '/platform', /nearest/],
      [{ compile_info: {} }, '/compile_info', /hardware_info.*platform/],
      [{ compile_info: '{"hardware_info": ' }, '/compile_info', /line 1/],
      [{ compile_info: { hardware_info: { UB_SIZE: '1' } } }, '/compile_info/hardware_info/UB_SIZE', /expected/],
      [{ compile_info: { hardware_info: { socVersion: 'X' } } }, '/compile_info/hardware_info/socVersion', /family/],
      [{ compile_info: { hardware_info: { socVersion: 'Ascend310P' } } }, '/compile_info', /NpuArch 2002/],
      [{ platform, template: 'matmull' }, '/template', /nearest is "matmul"/],
      [{ platform, workload: matmul }, '/op', /not both/],
    ];
    for (const [fields, pointer, detail] of cases) {
      const problem = await refusal({ ...matmul, ...fields });
      assert.equal(problem.pointer, pointer);
      assert.match(problem.detail, detail);
    }
  });

  test('a check answers 200 with its verdict, whatever that is', async () => {
    const check = (config) => server.expect(200, 'POST', '/tilings/check', { ...matmul, platform, config });
    const refused = await check('pypto.set_cube_tile_shapes([256, 256], [64, 256], [256, 256])');
    assert.deepEqual([refused.valid, refused.violations.map(({ rule }) => rule)], [false, ['cube.l0c-capacity']]);
    assert.deepEqual(refused.buffers.l0c, { used: 256 * 256 * 4, capacity: 131072 });
    const fixed = await check(refused.nearest.python);
    assert.deepEqual([fixed.valid, fixed.predicted_us], [true, refused.nearest.predicted_us]);
    assert.equal((await check('pypto.set_cube_tile_shapes([256,')).violations[0].rule, 'config.unreadable');
    assert.equal((await server.expect(422, 'POST', '/tilings/check', { ...matmul, platform })).pointer, '/config');
  });

  test("each tiler's header compiles, with its fields where the list says", async () => {
    const tilers = (await server.get('/tilers')).tilers.filter((tiler) => tiler.struct);
    assert.equal(tilers.find(({ name }) => name === 'dynamic_stitch').size, 2104);
    for (const { name, struct, fields } of tilers) {
      const checks = fields.map((field) => `static_assert(offsetof(${struct}, ${field.name}) == ${field.offset}, "");`);
      const input = `#include <stddef.h>\n${await server.get(`/tilers/${name}/header`)}${checks.join('\n')}`;
      execFileSync('cc', ['-std=c11', '-fsyntax-only', '-x', 'c', '-'], { input, stdio: 'pipe' });
    }
    await server.expect(404, 'GET', '/tilers/none/header');
  });
});

describe('a vector kernel', () => {
  const server = sharedServer();

  test('counts one FLOP for each element of each operator', async () => {
    const x = { shape: [64, 300], dtype: 'float32' };
    const flops = async (op, inputs) => (await server.post('/tilings', { platform: 'Ascend910B1', op, inputs })).flops;
    assert.equal(await flops('Add', [x, x]), 64 * 300);
    assert.equal(await flops('Softmax', [x]), 5 * 64 * 300);
    assert.equal(await flops('Transpose', [x]), 0);
  });
});

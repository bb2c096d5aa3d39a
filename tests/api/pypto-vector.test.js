// Vector kernels under the pypto backend: against the compiler's recorded verdicts, its simulator and measurements.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { V1, V2, assertFavouritesAreFast, recordedVector as recorded, rules } from './support/pypto.js';
import { data, sharedServer } from './support/server.js';

const tensor = (shape, dtype = 'float32') => ({ shape, dtype });
const line = (...entries) => `pypto.set_vec_tile_shapes(${entries.join(', ')})`;

describe('vector kernels in PyPTO', () => {
  const server = sharedServer();
  const check = (workload, config, platform = V1) => server.post('/tilings/check', { workload, platform, config });
  const pick = (workload, more) => server.post('/tilings', { workload, platform: V1, ...more });

  test('every recorded verdict is ours, with the bytes that PyPTO wanted', async () => {
    const cases = recorded('verdicts.jsonl');
    assert.ok(cases.length > 250);
    for (const { platform, workload, python, verdict, error } of cases) {
      const reply = await check(workload, python, platform);
      const label = `${JSON.stringify(workload)} ${python} on ${platform}`;
      assert.deepEqual([reply.backend, reply.valid], ['pypto', verdict === 'compiles'], label);
      if (reply.valid) continue;
      // PyPTO reports the first operation that does not fit, and we the largest.
      assert.ok(reply.buffers.ub.used >= Number(/size \[(\d+)\] exceeds/.exec(error)?.[1] ?? 0), label);
      assert.ok((await check(workload, reply.nearest.python, platform)).valid, label);
    }
  });

  test('verdicts at the edge of UB agree as often as the targets ask', async () => {
    const agreed = { compiles: [], refused: [] };
    for (const { platform, workload, python, verdict } of recorded('edges.jsonl')) {
      agreed[verdict].push((await check(workload, python, platform)).valid === (verdict === 'compiles'));
    }
    const share = (outcomes) => outcomes.filter(Boolean).length / outcomes.length;
    assert.ok(share(agreed.refused) >= 0.97, `caught ${share(agreed.refused)}`);
    assert.ok(share(agreed.compiles) >= 0.98, `allowed ${share(agreed.compiles)}`);
  });

  test('of tiles that were simulated, the one that we predict fastest is within 1.10 of the best', () =>
    assertFavouritesAreFast(recorded('simulated.jsonl'), check, 1.1));

  // The simulator's schedulers poll in rounds, which set tiles of a short kernel up to 17% apart that we rate as equal.
  test('of closely matched tiles, it is within 1.20 of the best', () =>
    assertFavouritesAreFast(recorded('races.jsonl'), check, 1.2));

  test('counts the tasks that the simulator ran', async () => {
    for (const { platform, workload, python, tasks } of [...recorded('simulated.jsonl'), ...recorded('races.jsonl')]) {
      assert.equal((await check(workload, python, platform)).tile_count, tasks, python);
    }
  });

  const timings = data('ascend-timings');
  test('with its launch, predicts measured kernels to a median error of 25%', { skip: timings.skip }, async (t) => {
    const errors = [];
    for (const row of readFileSync(join(timings.path, 'pypto.csv'), 'utf8').trim().split('\n').slice(1)) {
      const [, , op, shape, , tile, measured] = row.split(',');
      const x = tensor(shape.split('x').map(Number), 'float16');
      const reply = await check({ op, inputs: op === 'Relu' ? [x] : [x, x] }, line(...tile.split('x')), 'Ascend910B3');
      // The release that was measured did not widen, and took tiles that this one refuses.
      const { predicted_us: predicted, launch_us: launch } = reply.valid ? reply : reply.nearest;
      errors.push(Math.abs((predicted + launch) / Number(measured) - 1));
    }
    errors.sort((a, b) => a - b);
    t.diagnostic(`median error ${errors[errors.length >> 1].toFixed(3)}, worst ${errors.at(-1).toFixed(3)}`);
    assert.ok(errors[errors.length >> 1] <= 0.25);
  });

  test('a refusal names the operation, its type and the bytes', async () => {
    const { violations } = await check({ op: 'Tanh', inputs: [tensor([256, 4096], 'float16')] }, line(4, 4096));
    assert.deepEqual(rules(violations), ['vec.ub-capacity']);
    assert.match(violations[0].detail, /344096 bytes of UB, which holds 196608.*TANH in float16, for pypto\.tanh/);
  });

  test("a transpose's tile is indexed by its input's axes", async () => {
    const workload = { op: 'Transpose', inputs: [tensor([2, 112, 112, 16], 'float16')], attrs: { perm: [0, 3, 1, 2] } };
    const { config, tile_count: tasks } = await pick(workload);
    assert.ok(config.vec.shape[3] <= 16 && tasks <= 48, JSON.stringify(config));
  });

  for (const [workload, rule, advice] of [
    [{ op: 'Sin', inputs: [tensor([64, 512], 'bfloat16')] }, 'vec.dtype', /float16 or float32.*cast it to float32/],
    [{ op: 'ReduceSum', inputs: [tensor([64, 512], 'float16')] }, 'vec.dtype', /cast it to float32/],
    [{ op: 'Cast', inputs: [tensor([64, 512], 'int8')], attrs: { to: 'float32' } }, 'vec.dtype', /through float16/],
    [{ op: 'Neg', inputs: [tensor([64, 512], 'int64')] }, 'vec.dtype', /cast it to int32/],
    [{ op: 'Exp', inputs: [tensor([2, 2, 2, 64, 512])] }, 'vec.operator', /at most 4 axes/],
  ]) {
    test(`${workload.op} of ${JSON.stringify(workload.inputs[0])} is refused with what would work`, async () => {
      const config = line(...workload.inputs[0].shape.map(() => 16));
      const checked = await check(workload, config);
      assert.deepEqual([checked.backend, rules(checked.violations), checked.nearest], ['pypto', [rule], null]);
      assert.match(checked.violations[0].detail, advice);
      const named = await server.expect(422, 'POST', '/tilings', { workload, platform: V1, backend: 'pypto' });
      assert.match(named.detail, advice);
      assert.equal((await pick(workload)).backend, 'ascendc');
    });
  }

  test('an operator that PyPTO lacks falls to ascendc, unless PyPTO is named', async () => {
    const workload = { op: 'MaxPool', inputs: [tensor([1, 8, 32, 32])], attrs: { kernel_shape: [2, 2] } };
    assert.equal((await pick(workload)).backend, 'ascendc');
    const named = await server.expect(422, 'POST', '/tilings', { workload, platform: V1, backend: 'pypto' });
    assert.match(named.detail, /PyPTO has no vector operator for MaxPool/);
  });

  test('the generations take different types', async () => {
    const workload = { op: 'Abs', inputs: [tensor([64, 512], 'int32')] };
    assert.equal((await check(workload, line(8, 512))).valid, false);
    assert.equal((await check(workload, line(8, 512), V2)).valid, true);
  });

  test('a tile that spills is valid, is warned of, and is not picked', async () => {
    const workload = { op: 'RMSNormalization', inputs: [tensor([512, 2048], 'float16'), tensor([2048], 'float16')] };
    const { valid, warnings } = await check(workload, line(11, 2048));
    assert.deepEqual([valid, rules(warnings)], [true, ['vec.spill']]);
    assert.deepEqual((await pick(workload)).warnings, []);
  });

  test('a task that keeps a widened operand needs room for its next load', async () => {
    const workload = { op: 'Add', inputs: [tensor([512, 4096], 'float16'), tensor([1, 4096], 'float16')] };
    // PyPTO's simulator runs the first of these, and fails on the spills of the others.
    assert.deepEqual((await check(workload, line(128, 160))).warnings, []);
    for (const tile of [line(128, 192), line(171, 160)])
      assert.deepEqual(rules((await check(workload, tile)).warnings), ['vec.spill']);
    assert.deepEqual((await pick(workload)).warnings, []);
  });

  test('tasks that are merged around an operand leave room to spare', async () => {
    const workload = { op: 'Mul', inputs: [tensor([2048, 1000], 'float16'), tensor([1000], 'float16')] };
    // The simulator fails on the spills of this tile.
    assert.notEqual((await pick(workload)).python, line(21, 1000));
  });

  test('a row that is summed in uneven tiles leaves room for one more', async () => {
    const workload = { op: 'ReduceSum', inputs: [tensor([64, 50000])], attrs: { axes: [1] } };
    // The simulator fails on the spills of (1, 12504), of which three fit and four do not.
    const { config, buffers } = await pick(workload);
    const [rows, columns] = config.vec.shape;
    assert.ok(50000 % columns === 0 || 4 * 4 * rows * columns <= buffers.ub.capacity, JSON.stringify(config));
  });

  test('full tiles that pass the size of a subgraph are split, though the mean tile would not be', async () => {
    const workload = { op: 'Add', inputs: [tensor([8, 128, 768], 'float16'), tensor([768], 'float16')] };
    assert.equal((await check(workload, line(2, 19, 768))).tile_count, 57); // As the simulator counts them.
  });

  test('a refused type, and not the schedule that ascendc chose, is why there is no line', async () => {
    const reply = await pick({ op: 'ReduceSum', inputs: [tensor([64, 512], 'float16')], attrs: { axes: [1] } });
    assert.ok(reply.config.schedule);
    assert.match(reply.why_no_python, /cast it to float32/);
  });

  test('where the obvious call is refused, a warning names the one that works', async () => {
    const workload = { op: 'Transpose', inputs: [tensor([8, 16, 32, 64])], attrs: { perm: [1, 0, 2, 3] } };
    assert.match((await pick(workload)).warnings[0].detail, /pypto\.permute/);
  });

  test('a tile that unrolls too far comes with its loop, which leaves the reduced axis whole', async () => {
    const workload = { op: 'Softmax', inputs: [tensor([40001, 8192])], attrs: { axis: 1 } };
    const { python, config, warnings } = await pick(workload);
    assert.match(
      python,
      /for i0 in pypto\.loop\(\d+.*\n +x0_view = pypto\.view\(x0, \[\d+, 8192\], \[\(i0 \* \d+\)\.min/,
    );
    assert.match(python, /pypto\.softmax\(x0_view, 1\)\n +pypto\.assemble\(/);
    assert.deepEqual(rules(warnings), ['vec.tile-count']);
    assert.deepEqual((await check(workload, python)).config, config);
  });
});

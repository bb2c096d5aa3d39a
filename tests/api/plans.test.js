import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { cube, matmul, matmulGraph, PLATFORM, subjectOf, tensor } from './support/fixtures.js';
import { data, scratch, serverFor, sharedServer, tilewright } from './support/server.js';

const request = (graph, more) => ({ graph, platform: PLATFORM, ...more });

/** Equal matmuls, each of the one before. */
const layers = (count, rows = 512) => ({
  name: 'layers',
  inputs: [
    { name: 'h0', ...tensor([rows, 512]) },
    { name: 'w', ...tensor([512, 512]) },
  ],
  nodes: Array.from({ length: count }, (_, i) => ({
    name: `layer${i}`,
    op: 'MatMul',
    inputs: [`h${i}`, 'w'],
    outputs: [`h${i + 1}`],
    scope: `model/layer${i}`,
  })),
  outputs: [`h${count}`],
});

/** Each `[op, attrs]` reads the one before, and all are in the scope "all". */
const chain = (shape, steps) => ({
  inputs: [{ name: 't0', ...tensor(shape) }],
  nodes: steps.map(([op, attrs], i) => ({
    name: `step${i}`,
    op,
    attrs,
    inputs: [`t${i}`],
    outputs: [`t${i + 1}`],
    scope: 'all',
  })),
  outputs: [`t${steps.length}`],
});

const impossible = { cube: { m: [1024, 1024], k: [1024, 1024], n: [1024, 1024] } };

function fileOf(graph) {
  const path = join(scratch(), 'graph.json');
  writeFileSync(path, JSON.stringify(graph));
  return path;
}

describe('plans', () => {
  const server = sharedServer();
  const firstKernel = async (graph) => (await server.post('/plans', request(graph))).kernels[0];

  test('the same request gives the same plan, with equal kernels grouped', async () => {
    const body = request(layers(3, 'batch'), { dims: { batch: 256 } });
    const plan = await server.expect(201, 'POST', '/plans', body);
    assert.deepEqual(await server.expect(200, 'POST', '/plans', { ...body, graph: plan.graph }), plan);
    assert.deepEqual(await server.get(`/plans/${plan.id}`), plan);
    assert.deepEqual(plan.outputs, [{ name: 'h3', ...tensor([256, 512]) }]);
    assert.equal(plan.macs, 3 * 256 * 512 * 512);
    assert.deepEqual(
      plan.groups.map(({ count, share }) => [count, share]),
      [[3, 1]],
    );
    assert.deepEqual(
      plan.kernels.map((kernel) => kernel.depends_on),
      [[], [0], [1]],
    );

    const [kernel] = plan.kernels;
    assert.equal(kernel.workload, (await server.expect(200, 'POST', '/workloads', matmul(256, 512, 512))).id);
    const tiling = await server.post('/tilings', { ...matmul(256, 512, 512), platform: PLATFORM });
    for (const field of ['config', 'predicted_us', 'tiling_key', 'tiling_data_hex', 'launch_arguments', 'buffers']) {
      assert.deepEqual(kernel[field], tiling[field], field);
    }
    assert.equal(
      kernel.work_per_core.reduce((sum, { cores, tiles }) => sum + cores * tiles, 0),
      kernel.tile_count,
    );

    const compact = await server.get(`/plans/${plan.id}?view=compact`);
    assert.deepEqual(compact.groups, plan.groups);
    assert.doesNotMatch(JSON.stringify(compact), /tiling_data/);
  });

  test('uses results and approvals, while a stored plan keeps its figures', async () => {
    const graph = matmulGraph(768, 1024, 768);
    const first = await server.post('/plans', request(graph));
    const subject = await subjectOf(server, matmul(768, 1024, 768));
    const isStale = async (plan) => (await server.get(`/plans/${plan.id}/status`)).stale;
    assert.equal(await isStale(first), false);

    await subject.measure(null, [5]);
    await subject.measure(cube(32, 32), [1e6]);
    assert.equal((await firstKernel(graph)).source, 'predicted');
    assert.equal(await isStale(first), true);

    await subject.measure(cube(64, 32), [5, 6, 7]);
    const second = await server.expect(201, 'POST', `/plans/${first.id}/replan`);
    const [{ source, config, time_us, vendor_us }] = second.kernels;
    assert.deepEqual([source, config, time_us, vendor_us], ['measured', cube(64, 32), 6, 5]);
    assert.equal(second.measured_share, 1);
    assert.equal(await isStale(second), false);
    assert.deepEqual(await server.get(`/plans/${first.id}`), first);

    const proposal = await server.post('/proposals', { ...subject.names, config: cube(32, 64), reason: 'steady' });
    await server.post(`/proposals/${proposal.id}/reviews`, { verdict: 'approve' });
    assert.equal(await isStale(second), true);
    assert.equal((await firstKernel(graph)).source, 'approved');
  });

  test('never picks a config that gave a wrong result, in any environment', async () => {
    const graph = matmulGraph(640, 1024, 640);
    const { config } = await firstKernel(graph);
    const subject = await subjectOf(server, matmul(640, 1024, 640));
    await subject.measure(config, undefined, { status: 'wrong_result', env: { cann: '8.0' } });
    await subject.measure(config, [5], { env: { cann: '8.1' } });
    assert.notDeepEqual((await firstKernel(graph)).config, config);
  });

  test('passes over failed configs in order of predicted time', async () => {
    const graph = chain([3072, 1000], [['Softmax']]);
    const { workload } = await firstKernel(graph);
    const { options } = await server.get(`/workloads/${workload}/options?platform=${PLATFORM}&limit=200`);
    for (const { config, predicted_us } of options.slice(0, 6)) {
      const kernel = await firstKernel(graph);
      assert.equal(kernel.predicted_us, predicted_us, JSON.stringify(config));
      const failure = { workload, platform: PLATFORM, config: kernel.config, status: 'wrong_result' };
      await server.post('/results', { results: [failure] });
    }
  });

  test('takes each tile from the nearest scope, and refuses one that breaks a rule', async () => {
    const scopes = { model: cube(64, 64), 'model/layer1': cube(32, 32), 'model/layer0': { vec: { shape: [8, 8] } } };
    const { kernels } = await server.post('/plans', request({ ...layers(2), scopes }));
    assert.deepEqual(
      kernels.map(({ source, scope, config }) => [source, scope, config]),
      [
        ['scope', 'model', cube(64, 64)],
        ['scope', 'model/layer1', cube(32, 32)],
      ],
    );

    const graph = { ...layers(2), scopes: { 'model/layer1': impossible } };
    const problem = await server.expect(422, 'POST', '/plans', request(graph));
    assert.deepEqual([problem.node, problem.scope], ['layer1', 'model/layer1']);
    assert.match(problem.detail, /layer1.*model\/layer1.*cube\..*\d{6}/);
    assert.ok(problem.violations.some(({ rule }) => rule.includes('l0a')));
    await server.post('/plans', request({ ...graph, scopes: { 'model/layer1': problem.nearest } }));
  });

  for (const platform of [PLATFORM, 'Ascend950PR_9579']) {
    test(`accepts a fused kernel's own config as its pin on ${platform}`, async () => {
      for (const [shape, steps] of [
        [
          [8, 2048, 7, 7],
          [['Abs'], ['Relu'], ['GlobalAveragePool']],
        ],
        [
          [197, 8, 768],
          [['Transpose', { perm: [1, 0, 2] }], ['Relu']],
        ],
      ]) {
        const graph = chain(shape, steps);
        const [free] = (await server.post('/plans', { graph, platform })).kernels;
        assert.equal(free.nodes.length, steps.length);
        const pinned = (config) => ({ graph: { ...graph, scopes: { all: config } }, platform });
        const { kernels } = await server.post('/plans', pinned(free.config));
        assert.deepEqual(
          kernels.map(({ source, workload, config }) => [source, workload, config]),
          [['scope', free.workload, free.config]],
        );

        const vast = { shape: shape.map(() => 2048) };
        const problem = await server.expect(422, 'POST', '/plans', pinned({ ...free.config, vec: vast }));
        assert.deepEqual([problem.node, problem.scope], ['step0', 'all']);
        await server.post('/plans', pinned(problem.nearest));
      }
    });
  }

  test('plans collectives, and DynamicStitch where the chip can run it', async () => {
    const graph = chain([3, 64], [['Relu'], ['DynamicStitch'], ['AllGather', { world_size: 8 }]]);
    graph.constants = [{ name: 'order', shape: [3], dtype: 'int32', values: [2, 0, 1] }];
    graph.nodes[1].inputs.unshift('order');
    const v2 = await server.post('/plans', request(graph, { platform: 'Ascend950PR_9579' }));
    assert.deepEqual(
      v2.kernels.map(({ ops }) => ops),
      [['Relu'], ['DynamicStitch'], ['AllGather']],
    );
    assert.deepEqual(v2.outputs[0].shape, [24, 64]);
    const v1 = await server.post('/plans', request(graph));
    assert.deepEqual(
      v1.kernels.map(({ ops }) => ops),
      [['Relu'], ['AllGather']],
    );
    assert.match(v1.unplanned[0].why, /DynamicStitch needs .* V2/);
  });

  test('names what is wrong with a request', async () => {
    const graph = layers(1, 'batch');
    await server.post('/platforms', { name: 'a-gpu' });
    for (const [body, cause] of [
      [request(graph), /batch/],
      [request(graph, { dims: { batch: -1 } }), /batch/],
      [request(graph, { dims: { batch: 1 }, dtype: 'flaot16' }), /float16/],
      [request(graph, { platform: 'Ascend910B9' }), /Ascend910B9/],
      [request(graph, { platform: 'a-gpu' }), /a-gpu/],
      [request('987654'), /987654/],
    ]) {
      const reply = await server.request('POST', '/plans', body);
      assert.ok([404, 422].includes(reply.status), `${reply.status} for ${cause}`);
      assert.match(JSON.stringify(reply.body), cause);
    }
  });

  test('lists by filter, and deletes', async () => {
    const plan = await server.post('/plans', request(matmulGraph(48, 48, 48)));
    const other = await server.post('/plans', request(plan.graph, { platform: 'ascend950pr_9579' }));
    const ids = async (query) => (await server.get(`/plans?${query}`)).plans.map(({ id }) => id);
    assert.deepEqual(await ids(`graph=${plan.graph}`), [other.id, plan.id]);
    assert.deepEqual(await ids(`workload=${plan.kernels[0].workload}&platform=ascend910b1`), [plan.id]);
    await server.expect(204, 'DELETE', `/plans/${plan.id}`);
    await server.expect(404, 'GET', `/plans/${plan.id}`);
    await server.expect(204, 'DELETE', `/graphs/${plan.graph}`);
    await server.expect(404, 'GET', `/plans/${other.id}`);
  });

  for (const count of [3, 4500]) {
    test(`traces ${count} kernels in bounded size, with no slices that overlap`, async () => {
      const plan = await server.post('/plans?view=summary', request(layers(count)));
      const { traceEvents } = await server.get(`/plans/${plan.id}/trace`);
      assert.ok(traceEvents.length < 45000);
      const ends = new Map();
      for (const { pid, tid, ts, dur } of traceEvents.filter(({ ph }) => ph === 'X')) {
        assert.ok(dur >= 0 && ts + 1e-6 >= (ends.get(`${pid} ${tid}`) ?? 0));
        ends.set(`${pid} ${tid}`, ts + dur);
      }
      assert.ok(ends.size > 4);
      assert.ok(Math.abs(ends.get('1 1') / plan.time_us - 1) < 1e-3);
    });
  }

  test('the command gives the plan that a new server gives', async (t) => {
    const graph = layers(2, 'batch');
    const args = ['plan', fileOf(graph), '--platform', PLATFORM, '--dim', 'batch=8'];
    const served = await (await serverFor(t)).post('/plans', request(graph, { dims: { batch: 8 } }));
    const printed = JSON.parse((await tilewright([...args, '--json'])).stdout);
    assert.deepEqual(printed, { ...served, graph: null, created_at: null });
    const { stdout } = await tilewright([...args, '--explain']);
    assert.match(stdout, /100\.0% +2 .*MatMul.*set_cube_tile_shapes/);
    assert.match(stdout, /layer0 -> layer1: .*fusion\.cube-producer/);
  });

  test('the command takes a platform file', { skip: data('platforms').skip }, async () => {
    const ini = join(data('platforms').path, 'Ascend910B4.ini');
    assert.match((await tilewright(['plan', fileOf(layers(1)), '--platform', ini])).stdout, /layers on Ascend910B4/);
  });

  test('the command says why it refuses', async () => {
    const file = fileOf({ ...layers(1, 'batch'), scopes: { model: impossible } });
    for (const [args, cause] of [
      [[], /batch/],
      [['--dim', 'batch=many'], /batch=many/],
      [['--dim', 'batch=1024'], /nearest valid tile: pypto/],
    ]) {
      const { code, stderr } = await tilewright(['plan', file, '--platform', PLATFORM, ...args]);
      assert.equal(code, 1);
      assert.match(stderr, cause);
    }
  });
});

test('a plan takes results from the environment that it names, and says which', async (t) => {
  const [server, cwd] = [await serverFor(t), scratch()];
  const graph = matmulGraph(512, 512, 512);
  writeFileSync(join(cwd, 'graph.json'), JSON.stringify(graph));
  const subject = await subjectOf(server, matmul(512, 512, 512));
  const plan = (terms) => server.post('/plans', { graph, platform: PLATFORM, ...terms });
  const [{ predicted_us: predicted, config: first }] = (await plan()).kernels;
  const cases = [
    ['', cube(32, 64)],
    [{ cann: '8.2' }, cube(64, 64)],
    ['CANN 8.3', cube(128, 64)],
  ];
  for (const [env, config] of cases) {
    await subject.measure(first, Array(10).fill(predicted), { env });
    await subject.measure(config, Array(10).fill(0.7 * predicted), { env });
  }
  assert.equal((await plan()).kernels[0].env, 'CANN 8.3');
  for (const [env, config] of cases) {
    const { id, kernels, asked } = await plan({ env });
    assert.deepEqual([kernels[0].config, kernels[0].env, asked], [config, env || null, { env: env || null }]);
    assert.equal((await server.post(`/plans/${id}/replan`)).id, id);
    const flags = ['graph.json', '--platform', PLATFORM, '--db', server.db, '--env', JSON.stringify(env)];
    const printed = await tilewright(['plan', ...flags, '--json'], { cwd });
    assert.deepEqual(JSON.parse(printed.stdout).kernels[0].config, config);
    assert.ok((await tilewright(['export', 'python', ...flags], { cwd })).stdout.includes(kernels[0].python));
  }
  assert.equal((await plan({ env: 'unknown' })).kernels[0].source, 'predicted');
  assert.equal(
    (await server.expect(422, 'POST', '/plans', { graph, platform: PLATFORM, backend: 'cuda' })).pointer,
    '/backend',
  );
});

test('fusion is the same under both backends, whatever a scope pins', async (t) => {
  const server = await serverFor(t);
  const node = (op, input, output) => ({ name: output, op, inputs: [input], outputs: [output], scope: 'all' });
  for (const shape of [undefined, [1, 16], [1, 4096], [4, 4096]]) {
    const graph = {
      inputs: [{ name: 'x', ...tensor([512, 4096]) }],
      nodes: [node('Exp', 'x', 'a'), node('Softmax', 'a', 'b'), node('Sqrt', 'b', 'c')],
      outputs: ['c'],
      scopes: shape ? { all: { vec: { shape } } } : {},
    };
    const replies = [];
    for (const backend of ['pypto', 'ascendc'])
      replies.push(await server.request('POST', '/plans', request(graph, { backend })));
    const planned = replies.filter(({ status }) => status < 300).map(({ body }) => body);
    assert.ok(planned.length === 2 || shape, 'an unpinned graph is planned under both');
    const fusions = planned.map(({ kernels, baselines }) => [kernels.map(({ workload }) => workload), baselines]);
    assert.deepEqual(fusions[0], fusions.at(-1));
  }
});

// What studies and plans make of failures, mistakes and second tries.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { PLATFORM, matmul, matmulGraph, subjectOf, tensor } from './support/fixtures.js';
import { sharedServer, tilewright } from './support/server.js';
import { grid, keyOf, studyOf } from './support/studies.js';

const rmsNorm = (rows) => ({
  inputs: [
    { name: 'x', ...tensor([rows, 4096]) },
    { name: 'gamma', ...tensor([4096]) },
  ],
  nodes: [{ name: 'norm', op: 'RMSNormalization', inputs: ['x', 'gamma'], outputs: ['y'] }],
  outputs: ['y'],
});

describe('evidence in studies and plans', () => {
  const server = sharedServer();
  const kernelOf = async (graph, terms) =>
    (await server.post('/plans', { graph, platform: PLATFORM, ...terms })).kernels[0];
  const trialsOf = async (study) => (await server.get(`${study.path}/trials`)).trials.reverse();
  const crash = { status: 'runtime_error', metrics: { cause: 'exit status 1', stderr: 'no device' } };

  for (const [index, backend] of [undefined, 'ascendc'].entries()) {
    for (const graph of [rmsNorm(2048 + 2048 * index), matmulGraph(96 + 96 * index, 768, 768)]) {
      const under = `${graph.nodes[0].op} under ${backend ?? 'the default backend'}`;

      // Under ascendc a config has schedule choices too, which no PyPTO line can say.
      const spelling = ({ backend: used, python, config }) => (used === 'ascendc' ? config : python);
      const spelt = (option) => JSON.stringify(spelling(option));

      test(`${under}: what was printed and gave a wrong result is not offered again`, async () => {
        const wrong = [];
        for (let round = 0; round < 4; round++) {
          const kernel = await kernelOf(graph, { backend });
          assert.ok(!wrong.map(spelt).includes(spelt(kernel)), spelt(kernel));
          wrong.push(kernel);
          const names = { workload: kernel.workload, platform: PLATFORM };
          await server.post('/results', { ...names, config: spelling(kernel), status: 'wrong_result' });
        }
        const study = await studyOf(server, { workload: graph, backend, env: 'another', budget: 20 });
        for (const trial of await study.take(20)) assert.ok(!wrong.map(keyOf).includes(keyOf(trial)));
      });

      test(`${under}: 60 trials are 60 different kernels`, async () => {
        const study = await studyOf(server, { workload: graph, backend, env: 'lines', budget: 60 });
        const names = { workload: study.workload, platform: PLATFORM, env: 'lines', backend: study.backend };
        const trials = await study.take(60);
        await server.post('/results', { results: trials.map(({ config }) => ({ ...names, config, time_us: 500 })) });
        const { options } = await server.get(
          `/workloads/${study.workload}/options?platform=${PLATFORM}&env=lines&predicted=0`,
        );
        assert.deepEqual(options.map(keyOf).sort(), trials.map(keyOf).sort());
        assert.equal(new Set(options.map((option) => spelt({ ...option, backend: study.backend }))).size, 60);
      });
    }
  }

  test('a study is for the backend that it names, or else the one that plans take', async () => {
    const [workload, graph] = [matmul(256, 512, 512), matmulGraph(256, 512, 512)];
    const kernel = await kernelOf(graph);
    const usual = await studyOf(server, { workload, budget: 5 });
    const ascendc = await studyOf(server, { workload, budget: 5, backend: 'ascendc' });
    assert.deepEqual([usual.backend, ascendc.backend, usual.id === ascendc.id], [kernel.backend, 'ascendc', false]);
    const [trial] = await ascendc.take();
    await ascendc.tell(trial, { time_us: kernel.predicted_us });
    assert.equal((await server.get(`/results?workload=${trial.workload}`)).results[0].backend, 'ascendc');
    const { backend, source } = await kernelOf(graph);
    assert.deepEqual([backend, source], ['ascendc', 'measured']);
    assert.equal((await studyOf(server, { workload, budget: 6 })).backend, 'ascendc');
    assert.equal((await studyOf(server, { workload, budget: 5 })).id, usual.id);

    const plan = await server.post('/plans', { graph, platform: PLATFORM, env: 'CANN 9', backend: 'ascendc' });
    const ofPlan = await studyOf(server, { plan: plan.id, budget: 5 });
    assert.deepEqual([ofPlan.backend, ofPlan.env], ['ascendc', 'CANN 9']);
  });

  test('a choice that fails to run stays planned, with a warning', async () => {
    const graph = matmulGraph(64, 512, 512);
    const { workload, config, predicted_us: time } = await kernelOf(graph);
    const names = { workload, platform: PLATFORM, config };
    const { id } = await server.post('/proposals', { ...names, reason: 'a test' });
    await server.post(`/proposals/${id}/reviews`, { verdict: 'approve' });
    const rules = async () => (await kernelOf(graph)).warnings.map(({ rule }) => rule);
    await server.post('/results', { results: [crash, crash].map((failure) => ({ ...names, ...failure })) });
    assert.ok((await rules()).includes('evidence.only-failed'));
    await server.post('/results', { ...names, time_us: time });
    assert.ok((await rules()).includes('evidence.unreliable'));
  });

  test("a simulated study's times reach no plan", async () => {
    const graph = matmulGraph(128, 512, 512);
    const study = await studyOf(server, { workload: graph, budget: 3, simulated: true });
    await study.finish(() => ({ time_us: 5 }));
    const { simulated, winner } = await study.report();
    assert.deepEqual([simulated, winner.measured.median_us, (await kernelOf(graph)).measured], [true, 5, null]);
  });

  test('a study is retracted whole, shows none of its times, and can be run again', async () => {
    const workload = grid(2);
    const subject = await subjectOf(server, workload);
    await subject.measure({ x: 1, y: 1 }, [99]);
    const study = await studyOf(server, { workload, budget: 10 });
    const [good, bad] = await study.take(2);
    await study.tell(good);
    await study.tell(bad, { status: 'wrong_result' });
    await server.expect(422, 'POST', `${study.path}/retraction`, { reason: ' ' });
    const reply = await server.post(`${study.path}/retraction`, { reason: 'the device was throttled' });
    assert.deepEqual([reply.retracted, reply.study.state, reply.study.best.config], [2, 'stopped', { x: 1, y: 1 }]);
    const { curve, failures, retracted } = await study.report();
    assert.deepEqual([curve, failures.wrong_result, retracted], [[], 0, 2]);
    for (const { result } of await trialsOf(study)) assert.deepEqual([result.retracted, result.time_us], [true, null]);
    assert.equal((await server.post(`${study.path}/retraction`, { reason: 'again' })).retracted, 0);
    assert.equal((await (await studyOf(server, { workload, budget: 10 })).finish()).length, 3);
  });

  test('failed configs are tried again once, and a wrong result only when it is retracted', async () => {
    const study = await studyOf(server, { workload: grid(2), budget: 4 });
    const [good, wrong, ...crashed] = await study.take(4);
    await study.tell(good, { time_us: 50 });
    await study.tell(wrong, { status: 'wrong_result' });
    for (const trial of crashed) await study.tell(trial, crash);
    assert.deepEqual((await trialsOf(study))[2].result.metrics, crash.metrics);

    const retry = (body) => server.post(`${study.path}/retry`, body);
    for (const { id } of [good, wrong]) await server.expect(409, 'POST', `${study.path}/retry`, { trial: id });
    assert.equal((await retry({ trial: crashed[0].id })).retried, 1);
    const { retried, study: resumed } = await retry();
    assert.deepEqual([retried, resumed.state, resumed.budget, (await retry()).retried], [1, 'running', 6, 0]);
    assert.deepEqual((await study.finish(() => ({ time_us: 5 }))).map(keyOf), crashed.map(keyOf));
    const { winner, failures } = await study.report();
    assert.deepEqual([winner.measured.median_us, failures.runtime_error], [5, 0]);

    await server.post(`/results/${(await trialsOf(study))[1].result.id}/retraction`, { reason: 'a bad reference' });
    const tune = ['tune', '--server', server.url, '--study', study.id, '--retry-failed', '--', 'echo', '1'];
    assert.equal((await tilewright(tune)).code, 0);
    assert.deepEqual((await study.report()).winner.config, wrong.config);
  });

  test('a lucky sample that would unseat an established config is measured again', async () => {
    const workload = grid(2);
    await (await subjectOf(server, workload)).measure({ x: 1, y: 1 }, Array(99).fill(40));
    const study = await studyOf(server, { workload, budget: 20 });
    const trials = await study.finish(({ config, repeat }) => ({
      time_us: config.x + config.y === 4 && !repeat ? 39 : 60,
    }));
    assert.deepEqual(trials.find(({ repeat }) => repeat).config, { x: 2, y: 2 });
    assert.deepEqual((await study.report()).winner.config, { x: 1, y: 1 });
  });

  test('the last plan asked for is listed first, even if it is an old one', async () => {
    const { id: graph } = await server.post('/graphs', matmulGraph('batch', 64, 64));
    const plan = async (batch, platform = PLATFORM) =>
      (await server.post('/plans', { graph, platform, dims: { batch } })).id;
    const listed = async (query = '') => (await server.get(`/plans?graph=${graph}&${query}`)).plans.map(({ id }) => id);
    const [other, small, large] = [await plan(8, 'Ascend910B4'), await plan(8), await plan(4096)];
    assert.equal(await plan(8), small);
    assert.deepEqual(await listed(), [small, large, other]);
    assert.deepEqual(await listed('latest=true'), [small, other]);
    const { next } = await server.get(`/plans?graph=${graph}&limit=1`);
    assert.deepEqual(await listed(`cursor=${next}`), [large, other]);
  });
});

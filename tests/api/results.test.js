import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { PLATFORM, cube, matmul, matmulGraph, seededRandom, subjectOf } from './support/fixtures.js';
import { serverFor, sharedServer } from './support/server.js';

const medians = ({ options }) => options.filter((option) => option.measured).map((option) => option.measured.median_us);

test('a measurement ranks above the predictions, also after a restart', async (t) => {
  const server = await serverFor(t);
  const subject = await subjectOf(server, matmul(512, 1024, 512));
  const predicted = (await subject.options()).options;
  assert.ok(predicted.length > 5 && predicted.every((option) => option.measured === null));
  assert.deepEqual(
    predicted.map((option) => option.predicted_us),
    predicted.map((option) => option.predicted_us).sort((a, b) => a - b),
  );

  await subject.measure(predicted[3].python, [900, 1100, 1000]);
  await server.restart();
  const { options, total } = await subject.options();
  assert.equal(total, predicted.length, 'the pasted line is the option that it came from');
  assert.deepEqual(options[0].config, predicted[3].config);
  assert.deepEqual(options[0].measured, { median_us: 1000, count: 3, results: 1, low_us: null, high_us: null });
  assert.deepEqual(options[1].config, predicted[0].config);
});

describe('results', () => {
  const server = sharedServer();

  test('an operator and a graph of it are one workload', async () => {
    const { id } = await server.expect(201, 'POST', '/workloads', matmul(48, 64, 80));
    assert.equal((await server.expect(200, 'POST', '/workloads', matmulGraph(48, 64, 80))).id, id);
    const { definition } = await server.get(`/workloads/${id}`);
    assert.equal((await server.post('/workloads', definition)).id, id);
    assert.deepEqual(
      (await server.get(`/workloads?q=${id.slice(0, 8)}`)).workloads.map((found) => found.id),
      [id],
    );
  });

  test('a batch is stored whole or not at all, and the fault is named', async () => {
    const subject = await subjectOf(server, matmul(64, 64, 64));
    const good = { ...subject.names, config: cube(64, 64), time_us: 5 };
    const faults = [
      [{ time_us: 0 }, '/time_us'],
      [{ time_us: -1 }, '/time_us'],
      [{ time_us: '5' }, '/time_us'],
      [{ time_us: null, samples_us: [1, 0] }, '/samples_us/1'],
      [{ time_us: null, samples_us: [] }, '/samples_us'],
      [{ time_us: null }, ''],
      [{ status: 'timeout' }, ''],
      [{ config: undefined }, '/config'],
      [{ platform: 'Ascend910B9' }, '/platform'],
      [{ workload: 'missing' }, '/workload'],
      [{ time_ms: 5 }, '/time_ms'],
    ];
    for (const [change, pointer] of faults) {
      const problem = await server.expect(422, 'POST', '/results', { results: [good, { ...good, ...change }] });
      assert.equal(problem.pointer, `/results/1${pointer}`);
    }
    await server.expect(422, 'POST', '/results', JSON.stringify(good).replace('"time_us":5', '"time_us":1e999'));
    assert.equal((await subject.results()).total, 0);
  });

  test('a retry with the same keys adds nothing', async () => {
    const subject = await subjectOf(server, matmul(65, 64, 64));
    const results = Array.from({ length: 150 }, (_, i) => ({
      ...subject.names,
      config: cube(64, 64),
      time_us: i + 1,
      key: `run-${i}`,
    }));
    assert.deepEqual(await server.expect(201, 'POST', '/results', { results }), {
      stored: 150,
      duplicates: 0,
      flagged: 0,
    });
    assert.deepEqual(await server.expect(200, 'POST', '/results', { results }), {
      stored: 0,
      duplicates: 150,
      flagged: 0,
    });
    const first = await subject.results();
    const second = await subject.results(`cursor=${first.next}`);
    assert.deepEqual(
      [...first.results, ...second.results].map((result) => result.time_us),
      results.map((result) => result.time_us).reverse(),
    );
    assert.deepEqual([second.total, second.next], [150, null]);
  });

  test('every filter pages through just its results, and counts them', async () => {
    await server.post('/platforms', { name: 'paged' });
    const random = seededRandom(3);
    const pick = (count) => Math.floor(random() * count);
    const results = Array.from({ length: 300 }, () => ({
      workload: { name: `paged ${pick(12)}` },
      platform: 'paged',
      config: { block: pick(2) },
      ...(pick(4) ? { time_us: 1 } : { status: 'timeout' }),
    }));
    await server.post('/results', { results });
    const all = (await server.get('/results?limit=300')).results;
    const { workload } = all[0];
    const filters = {
      'platform=paged': () => true,
      [`workload=${workload}&status=ok`]: (result) => result.workload === workload && result.status === 'ok',
      [`workload=${workload}&status=timeout`]: (result) => result.workload === workload && result.status === 'timeout',
      [`workload=${workload}&config={"block":1}`]: (result) =>
        result.workload === workload && result.config.block === 1,
    };
    for (const [query, matches] of Object.entries(filters)) {
      const expected = all.filter(matches).map((result) => result.id);
      const seen = [];
      for (let page = { next: '' }; page.next !== null; seen.push(...page.results.map((result) => result.id))) {
        page = await server.get(`/results?${query}&limit=7&cursor=${page.next}`);
        assert.equal(page.total, expected.length, query);
      }
      assert.deepEqual(seen, expected, query);
    }
  });

  test('a config that breaks a rule is stored and flagged', async () => {
    const subject = await subjectOf(server, matmul(4096, 4096, 4096));
    assert.equal((await subject.measure(cube(256, 256), [400])).flagged, 1);
    const [option] = (await subject.options()).options;
    assert.deepEqual([option.predicted_us, option.violations[0].rule], [null, 'cube.l0c-capacity']);
    assert.equal((await subject.results()).results[0].violations[0].rule, 'cube.l0c-capacity');
  });

  test('environments are never pooled, and a wrong result marks its config in all of them', async () => {
    const subject = await subjectOf(server, matmul(256, 256, 256));
    await subject.measure(cube(64, 64), [10], { env: { cann: '8.2', driver: 24 } });
    await subject.measure(cube(64, 64), [30], { env: 'CANN 8.3' });
    await subject.measure(null, [50]);
    assert.deepEqual(medians(await subject.options()), [30]);
    assert.deepEqual(medians(await subject.options(`env=${encodeURIComponent('{"driver":24,"cann":"8.2"}')}`)), [10]);
    assert.equal((await subject.options('env=null')).vendor.median_us, 50);

    await subject.measure(cube(64, 64), undefined, { status: 'wrong_result', env: 'CANN 8.3' });
    const { options } = await subject.options();
    assert.deepEqual([options[0].measured, options.at(-1).wrong_result], [null, true]);
    assert.equal((await subject.results('status=wrong_result')).total, 1);
  });

  test('medians and intervals stay exact as results come and are retracted', async () => {
    const subject = await subjectOf(server, { name: 'median' });
    const random = seededRandom(7);
    const standing = new Map();
    for (let step = 0; step < 300; step++) {
      if (standing.size > 1 && random() < 0.3) {
        const id = [...standing.keys()][Math.floor(random() * standing.size)];
        await server.post(`/results/${id}/retraction`, { reason: 'a shared device' });
        standing.delete(id);
      } else {
        const samples = Array.from(
          { length: 1 + Math.floor(random() * (step < 30 ? 3 : 20)) },
          () => 1 + Math.floor(random() * 60 + step / 3),
        );
        await subject.measure({ block: 1 }, samples);
        standing.set((await subject.results('limit=1')).results[0].id, samples);
      }
      const sorted = [...standing.values()].flat().sort((a, b) => a - b);
      const { measured } = (await subject.options()).options[0];
      assert.equal(measured.median_us, (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2);
      assert.equal(measured.count, sorted.length);
      assert.equal(measured.low_us !== null, sorted.length >= 6);
      const rank = Math.floor((sorted.length + 1) / 2 - 0.98 * Math.sqrt(sorted.length));
      if (rank > 0) assert.deepEqual([measured.low_us, measured.high_us], [sorted[rank - 1], sorted.at(-rank)]);
    }
    assert.equal((await subject.results('retracted=true')).results[0].retraction.reason, 'a shared device');
  });

  test('a custom workload takes results on an external platform, with numbers kept as numbers', async () => {
    await server.post('/platforms', { name: 'A100' });
    const space = { parameters: { block: [16, 128, 32, 1024] }, constraints: ['block < 1000'] };
    const subject = await subjectOf(server, { name: 'gemm', space }, 'a100');
    assert.deepEqual(
      (await server.get(`/workloads/${subject.id}`)).definition.space.parameters.block,
      [16, 32, 128, 1024],
    );
    assert.equal((await subject.measure({ block: 32 }, [2])).flagged, 0);
    assert.equal((await subject.measure({ block: 1024 }, [3])).flagged, 1);
    await server.expect(422, 'POST', '/results', { ...subject.names, config: { blok: 32 }, time_us: 1 });
    const { options, platform } = await subject.options();
    assert.deepEqual(
      options.map((option) => [option.config.block, option.predicted_us]),
      [
        [32, null],
        [1024, null],
      ],
    );
    assert.equal(platform, 'A100');
  });

  test('100,000 results give a paged table, a bounded chart and the true best', async () => {
    const subject = await subjectOf(server, { name: 'many' });
    for (let start = 0; start < 100_000; start += 20_000) {
      const results = Array.from({ length: 20_000 }, (_, i) => ({
        ...subject.names,
        config: { block: (start + i) % 2500 },
        time_us: (start + i) % 2500 === 1234 ? 3 : 10 + i,
      }));
      await server.post('/results', { results });
    }
    const { options, total, next } = await subject.options();
    assert.deepEqual(
      [options.length, total, options[0].config, options[0].measured.count],
      [100, 2500, { block: 1234 }, 40],
    );
    assert.ok(
      (await subject.options(`cursor=${next}`)).options[0].measured.median_us > options.at(-1).measured.median_us,
    );
    const { buckets } = await server.get(`/workloads/${subject.id}/history?platform=${PLATFORM}`);
    assert.deepEqual([buckets.length, buckets[0].results], [200, 500]);
  });
});

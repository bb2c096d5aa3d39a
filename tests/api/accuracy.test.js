import assert from 'node:assert/strict';
import { test } from 'node:test';

import { cube, matmul, PLATFORM, subjectOf } from './support/fixtures.js';
import { serverFor, until } from './support/server.js';

const SIZES = [512, 768, 1024, 1536, 2048, 3072];
const UNSEEN = matmul(1280, 1024, 2048);

const accuracy = (server, platform = PLATFORM) => server.get(`/platforms/${platform}/accuracy`);
const currentAccuracy = (server) =>
  until(async () => {
    const reply = await accuracy(server);
    return reply.current && reply;
  });
// The vendor's times, which these tests post, correct the model of Ascend C kernels.
const predict = (server, operator, more) =>
  server.post('/tilings', { ...operator, platform: PLATFORM, backend: 'ascendc', ...more });
const untilBasis = (server, basis) =>
  until(async () => {
    const answer = await predict(server, UNSEEN);
    return answer.basis === basis && answer;
  });

function assertNear(actual, expected) {
  assert.ok(Math.abs(actual / expected - 1) < 0.02, `${actual} is not near ${expected}`);
}

/** Posts made-up times for the vendor's kernel, `factor` times our predictions, all at once. */
async function measureAt(server, factor) {
  const results = [];
  for (const size of SIZES) {
    const workload = matmul(size, 1024, 2048);
    const time_us = factor * (await predict(server, workload)).predicted_us;
    results.push({ ...(await subjectOf(server, workload)).names, config: null, time_us });
  }
  await server.post('/results', { results });
}

test('a platform with no results has no error to report', async (t) => {
  const server = await serverFor(t);
  const { count, calibrated, built_in, points } = await accuracy(server, PLATFORM.toLowerCase());
  assert.deepEqual(
    { count, calibrated, built_in, points },
    { count: 0, calibrated: false, built_in: null, points: [] },
  );
  await server.expect(404, 'GET', '/platforms/Ascend911/accuracy');
  await server.post('/platforms', { name: 'H100' });
  await server.expect(422, 'GET', '/platforms/H100/accuracy');
});

test('results correct similar workloads in the background, on their own platform, also after a restart', async (t) => {
  const server = await serverFor(t);
  const before = await predict(server, UNSEEN);
  await measureAt(server, 1.5);

  const after = await untilBasis(server, 'calibrated');
  assertNear(after.predicted_us, 1.5 * before.predicted_us);
  assert.deepEqual(after.config, before.config);
  assert.equal((await predict(server, UNSEEN, { platform: 'Ascend910B2' })).basis, 'fitted');

  await server.restart();
  assert.equal((await untilBasis(server, 'calibrated')).predicted_us, after.predicted_us);
});

test('the report gives both errors, and marks an absurd result without being bent by it', async (t) => {
  const server = await serverFor(t);
  const before = await predict(server, UNSEEN);
  await measureAt(server, 2);
  const unseen = await subjectOf(server, UNSEEN);
  const absurd = { config: cube(128, 256), backend: 'ascendc', time_us: before.predicted_us / 1000 };
  await server.post('/results', { ...unseen.names, ...absurd });

  const report = await currentAccuracy(server);
  assert.deepEqual([report.count, report.outliers, report.calibrated], [SIZES.length, 1, true]);
  assertNear(report.built_in.median_error, 0.5);
  assert.ok(report.in_use.p90_error < 0.01);
  assert.deepEqual(
    report.kinds.map(({ kind }) => kind),
    ['matmul'],
  );
  assert.deepEqual(
    report.points.filter(({ outlier }) => outlier).map(({ workload }) => workload),
    [unseen.id],
  );
  assertNear((await predict(server, UNSEEN)).predicted_us, 2 * before.predicted_us);
});

test('each family of kernels is reported under its own name', async (t) => {
  const server = await serverFor(t);
  const heads = { shape: [1, 8, 512, 64], dtype: 'float16' };
  const workloads = [UNSEEN, { op: 'Attention', inputs: [heads, heads, heads] }, { op: 'Sort', inputs: [heads] }];
  for (const workload of workloads) {
    const { predicted_us } = await predict(server, workload);
    await server.post('/results', {
      ...(await subjectOf(server, workload)).names,
      config: null,
      time_us: predicted_us,
    });
  }
  const { kinds } = await currentAccuracy(server);
  assert.deepEqual(kinds.map(({ kind }) => kind).sort(), ['attention', 'matmul', 'routing']);
});

test('results that the built-in model already matches leave it in use', async (t) => {
  const server = await serverFor(t);
  await measureAt(server, 1);
  const report = await currentAccuracy(server);
  assert.deepEqual([report.count, report.calibrated], [SIZES.length, false]);
  assert.equal((await predict(server, UNSEEN)).basis, 'fitted');
});

test('retracting the results takes the correction away', async (t) => {
  const server = await serverFor(t);
  await measureAt(server, 1.5);
  await untilBasis(server, 'calibrated');
  for (const { id } of (await server.get(`/results?platform=${PLATFORM}`)).results) {
    await server.post(`/results/${id}/retraction`, { reason: 'The clock was throttled' });
  }
  await untilBasis(server, 'fitted');
  assert.equal((await currentAccuracy(server)).count, 0);
});

import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { PLATFORM } from './support/fixtures.js';
import { serverFor, sharedServer, until } from './support/server.js';
import { grid, keyOf, range, studyOf } from './support/studies.js';

describe('leases', () => {
  const server = sharedServer();
  const lapse = (trial) => until(async () => (await server.get(`/trials/${trial.id}`)).state === 'waiting');

  test('while others hold the rest, an ask says how long to wait', async () => {
    const study = await studyOf(server, { workload: grid(3), budget: 2 });
    const trials = await study.take(5);
    assert.equal(trials.length, 2);
    const reply = await study.ask();
    assert.deepEqual([reply.trials, reply.done, reply.retry_after_s > 0], [[], false, true]);
    for (const trial of trials) await study.tell(trial);
    assert.equal((await study.ask()).done, true);
  });

  test('asks with one key get the same trials, even at once', async () => {
    const study = await studyOf(server, { workload: grid(9), budget: 50 });
    const replies = await Promise.all(range(6).map(() => study.take(3, { key: 'k' })));
    for (const trials of replies) assert.deepEqual(trials, replies[0]);
    assert.equal((await server.get(`${study.path}/trials?state=leased`)).total, 3);
    assert.notDeepEqual(await study.take(1, { key: '' }), await study.take(1, { key: '' }));
  });

  test('a trial whose lease ran out is offered again, and its old holder cannot end the new lease', async () => {
    const study = await studyOf(server, { workload: grid(5), budget: 5, lease_s: 0.05 });
    const [trial] = await study.take();
    await lapse(trial);
    const [again] = await study.take();
    assert.deepEqual([again.id, again.config, again.attempt], [trial.id, trial.config, 2]);
    for (const verb of ['renew', 'release'])
      await server.expect(409, 'POST', `/trials/${trial.id}/${verb}`, { attempt: 1 });
    assert.equal((await study.report()).spent, 1);
  });

  test('a late tell is kept, and a second value is a duplicate', async () => {
    const study = await studyOf(server, { workload: grid(5), budget: 5, lease_s: 0.05 });
    const [trial] = await study.take();
    await lapse(trial);
    assert.equal((await study.tell(trial, { time_us: 7 })).stored, 1);
    const second = await study.tell(trial, { time_us: 3 });
    assert.deepEqual([second.stored, second.duplicates], [0, 1]);
    const { results } = await server.get(`/results?workload=${study.workload}`);
    assert.deepEqual(
      results.map((result) => result.time_us),
      [7],
    );
    assert.notEqual((await study.take())[0].id, trial.id);
    await server.expect(409, 'POST', `/trials/${trial.id}/renew`);
  });

  test('renewing moves the end of a lease, and a trial handed back goes to the next ask', async () => {
    const study = await studyOf(server, { workload: grid(5), budget: 5 });
    const [trial] = await study.take();
    await until(
      async () => (await server.post(`/trials/${trial.id}/renew`, { attempt: 1 })).expires_at > trial.expires_at,
    );
    for (const attempt of range(8)) {
      assert.equal((await server.post(`/trials/${trial.id}/release`, { attempt })).state, 'waiting');
      await server.expect(409, 'POST', `/trials/${trial.id}/renew`);
      assert.equal((await study.take())[0].id, trial.id);
    }
  });

  test('a config that outlives five workers is abandoned', async () => {
    const study = await studyOf(server, { workload: grid(5), budget: 1, lease_s: 0.01 });
    for (let lapses = 0; lapses < 5; lapses++) await lapse((await study.take())[0]);
    assert.equal((await study.ask()).done, true);
    assert.equal((await server.get(`${study.path}/trials`)).trials[0].state, 'abandoned');
  });

  test('a waiting trial whose config was measured meanwhile is replaced, at no cost', async () => {
    const study = await studyOf(server, { workload: grid(5), budget: 1 });
    const [trial] = await study.take();
    await server.post(`/trials/${trial.id}/release`);
    await server.post('/results', { workload: study.workload, platform: PLATFORM, config: trial.config, time_us: 4 });
    const [next] = await study.take();
    assert.notDeepEqual(next.config, trial.config);
    assert.equal((await server.get(`/trials/${trial.id}`)).state, 'dropped');
  });

  test('two studies of one series share the space out between them', async () => {
    const workload = grid(6);
    const studies = await Promise.all(['a', 'b'].map((name) => studyOf(server, { workload, budget: 99, name })));
    const trials = (await Promise.all(range(18).map((index) => studies[index % 2].take(2)))).flat();
    assert.deepEqual([trials.length, new Set(trials.map(keyOf)).size], [36, 36]);
    assert.deepEqual(await studies[0].take(), []);
  });

  test('32 clients each run 50 rounds on one study', async () => {
    const study = await studyOf(server, { workload: grid(50), budget: 1600 });
    const seen = new Set();
    const client = async () => {
      for (let round = 0; round < 50; round++) {
        const [trial] = await study.take();
        seen.add(keyOf(trial));
        await study.tell(trial);
      }
    };
    await Promise.all(range(32).map(client));
    assert.equal(seen.size, 1600);
    assert.equal((await server.get(`/results?workload=${study.workload}&limit=1`)).total, 1600);
    assert.equal((await study.ask()).done, true);
  });
});

test('leases and keys outlast a crash', async (t) => {
  const server = await serverFor(t);
  const study = await studyOf(server, { workload: grid(2), budget: 9 });
  const held = await study.take(2, { key: 'before' });
  await server.kill();
  await server.start({ port: server.port });
  assert.deepEqual(await study.take(2, { key: 'before' }), held);
  const rest = await study.take(9);
  assert.deepEqual([rest.length, new Set([...held, ...rest].map(keyOf)).size], [2, 4]);
  assert.equal((await study.tell(held[0])).stored, 1);
});

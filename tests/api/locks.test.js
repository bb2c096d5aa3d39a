import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { PLATFORM, cube, matmul, matmulGraph, subjectOf } from './support/fixtures.js';
import { root, scratch, serverFor, tilewright } from './support/server.js';

const model = matmulGraph(512, 512, 512);
/** Its kernels are those of `graph`, and one more that has no choice. */
const extended = (graph) => ({
  ...graph,
  nodes: [...graph.nodes, { name: 'soft', op: 'Softmax', inputs: ['a'], outputs: ['s'] }],
  outputs: ['c', 's'],
});

/** A server, and a folder in which to run `export lock` against it. */
async function team(t, { cwd = scratch(), ...options } = {}) {
  const server = await serverFor(t, options);
  const subject = await subjectOf(server, matmul(512, 512, 512));
  const env = { TILEWRIGHT_SERVER: server.url, TILEWRIGHT_TOKEN: server.token ?? '' };
  const lock = (...args) => tilewright(['export', 'lock', ...args], { cwd, env });
  const save = (name, json) => writeFileSync(join(cwd, name), JSON.stringify(json));
  return {
    server,
    subject,
    cwd,
    lock,
    save,
    read: () => readFileSync(join(cwd, 'tiles.lock'), 'utf8'),
    async write(graph, ...flags) {
      save('model.json', graph);
      const { code, stderr } = await lock('model.json', '--platform', PLATFORM, '--output', 'tiles.lock', ...flags);
      assert.equal(code, 0, stderr);
    },
    check(graph, ...flags) {
      if (graph) save('checked.json', graph);
      return lock(...(graph ? ['checked.json'] : []), '--check', 'tiles.lock', ...flags);
    },
    async approve(config) {
      const { id } = await server.post('/proposals', { ...subject.names, config, reason: 'a test' });
      await server.post(`/proposals/${id}/reviews`, { verdict: 'approve' });
    },
  };
}

test('a lock file changes with the choices and the graph, and with nothing else', async (t) => {
  const { subject, approve, write, read, check } = await team(t);
  await approve(cube(64, 64));
  await write(model);
  const lock = read();
  assert.deepEqual(
    JSON.parse(lock).choices.map((choice) => choice.config),
    [cube(64, 64)],
  );
  await subject.measure(cube(128, 128), [10]);
  await write(model);
  assert.equal(read(), lock);
  for (const same of [undefined, model, { ...model, name: 'renamed, "inputs":' }, { ...model, name: undefined }]) {
    assert.equal((await check(same)).code, 0);
  }
  for (const other of [matmulGraph(512, 512, 256), extended(model)]) {
    assert.match((await check(other)).stdout, /^- "graph":"\w{20}"\n\+ "graph":"\w{20}"\n/);
  }
  assert.match((await check(model, '--dtype', 'bfloat16')).stdout, /^- "dtype":null\n\+ "dtype":"bfloat16"/);
  await approve(cube(128, 128));
  const stale = await check();
  assert.equal(stale.code, 1);
  assert.match(stale.stdout, /^- .*\[64,64\].*\n\+ .*\[128,128\].*\n {2}another config has been approved/);
});

test('it holds on another server, whatever ids that gave out', async (t) => {
  const first = await team(t);
  const second = await team(t, { cwd: first.cwd });
  await Promise.all([first, second].map(({ approve }) => approve(cube(64, 64))));
  await first.write(model);
  assert.match((await second.check()).stderr, /no graph has the fingerprint .* give the graph itself/);
  assert.equal((await second.check(extended(model))).code, 1);
  assert.equal((await second.check({ ...model, name: 'other' })).code, 0);
  assert.equal((await second.check()).code, 0);
  const lock = first.read();
  await second.write(model);
  assert.equal(second.read(), lock);
});

test('a choice that gave a wrong result fails the check and leaves new files, until that is retracted', async (t) => {
  const { server, subject, approve, write, read, check } = await team(t);
  await approve(cube(64, 64));
  await write(model);
  await subject.measure(cube(64, 64), undefined, { status: 'wrong_result', env: 'elsewhere' });
  const { code, stdout } = await check(model);
  assert.equal(code, 1);
  assert.match(stdout, /gave a wrong result/);
  await write(model);
  assert.deepEqual([JSON.parse(read()).choices, (await check()).code], [[], 0]);
  await server.post('/results/1/retraction', { reason: 'the check was at fault' });
  assert.match((await check()).stdout, /^\+ .*\n {2}the file lacks this choice/);
});

test('the dimensions come from the file, in any order', async (t) => {
  const { write, check } = await team(t);
  const graph = matmulGraph('m', 512, 'N');
  await write(graph, '--dim', 'm=8', '--dim', 'N=16');
  assert.equal((await check(graph)).code, 0);
  assert.equal((await check(graph, '--dim', 'N=16', '--dim', 'm=8')).code, 0);
  assert.match((await check(graph, '--dim', 'N=16', '--dim', 'm=9')).stdout, /^- "dims":\{"N":16,"m":8\}/);
});

test('a file of release 0.1.0 is checked in full on its server, and by its choices elsewhere', async (t) => {
  const db = join(scratch(), 'old.db');
  writeFileSync(db, gunzipSync(readFileSync(join(root, 'tests/fixtures/format-1.db.gz'))));
  const token = (await tilewright(['token', 'create', 'new', '--role', 'admin', '--db', db])).stdout.trim();
  const own = await team(t, { db, token });
  const graph = matmulGraph(64, 64, 64);
  const names = { graph: '1', graph_name: graph.name, platform: PLATFORM };
  own.save('tiles.lock', { tilewright_lock: 1, ...names, dims: {}, dtype: null, choices: [] });
  for (const same of [undefined, graph, { ...graph, name: 'other' }]) {
    const { code, stderr } = await own.check(same);
    assert.deepEqual([code, stderr], [0, '']);
  }
  assert.equal((await own.check(extended(graph))).code, 1);

  const other = await team(t, { cwd: own.cwd });
  await other.server.post('/graphs', model);
  assert.match((await other.check()).stderr, /an id of another server; give the GRAPH/);
  const { code, stderr } = await other.check(graph);
  assert.equal(code, 0);
  assert.match(stderr, /only its choices were compared/);
});

test('a choice passes in any spelling, and with a warning if the graph now fuses into other kernels', async (t) => {
  const { server, subject, approve, write, read, save, check } = await team(t);
  await approve(cube(64, 64));
  const graph = matmulGraph(64, 64, 64);
  const choices = [{ workload: subject.id, title: 'old', config: { ...cube(64, 64), vec: { shape: [8, 8] } } }];
  await write(model);
  save('tiles.lock', { ...JSON.parse(read()), choices });
  assert.deepEqual([(await check()).code, (await check()).stderr], [0, '']);
  await write(graph);
  save('tiles.lock', { ...JSON.parse(read()), choices });
  const { code, stderr } = await check(graph);
  assert.equal(code, 0);
  assert.match(stderr, /1 of the choices in tiles.lock are for kernels that this release fuses in another way/);
  await server.post('/proposals/1/reviews', { verdict: 'withdraw' });
  assert.match((await check(graph)).stdout, /it is not an approved choice/);
});

test('a damaged file is refused, with the place', async (t) => {
  const { save, check } = await team(t);
  const lock = { tilewright_lock: 1, graph: '1', platform: PLATFORM, choices: [] };
  for (const [damaged, message] of [
    [[], /tiles.lock: not a Tilewright lock file/],
    [{ ...lock, tilewright_lock: 9 }, /lock version 9/],
    [{ ...lock, choices: undefined }, /"choices"/],
    [{ ...lock, choices: [{ workload: 'a', config: { cub: {} } }] }, /choices\/0\/config/],
  ]) {
    save('tiles.lock', damaged);
    const { code, stderr } = await check(model);
    assert.equal(code, 1);
    assert.match(stderr, message);
  }
});

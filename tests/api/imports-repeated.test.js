// Files that are imported again: grown, re-saved, retracted, or of another day.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { PLATFORM } from './support/fixtures.js';
import { importer, sample, samplePath } from './support/imports.js';
import { scratch, serverFor, sharedServer } from './support/server.js';

const tally = ({ stored, duplicates }) => [stored, duplicates];
const csv = (...times) => `block,time_us\n${times.map((time) => `64,${time}\n`).join('')}`;

describe('a repeated import', () => {
  const server = sharedServer();
  const { load, refusal } = importer(server);
  const retract = async ({ id }) => (await server.post(`/imports/${id}/retraction`, { reason: 'a test' })).retracted;
  const standing = async ({ workloads }) => (await server.get(`/results?workload=${workloads[0].id}`)).total;
  const profile = (name, starts, time = (i) => 5 + (i % 2)) =>
    `Name,Start Time(us),Duration(us)\n${starts.map((start, i) => `${name},${start},${time(i)}\n`).join('')}`;

  test('a profile is the same after a spreadsheet has rounded its start times, whichever came first', async () => {
    const exact = [0, 1, 2, 3].map((i) => `178417800409${i}349.832\t`);
    const grouped = exact.map((start) => `"${Math.round(start).toLocaleString('en')}"`);
    const roundings = [exact.map(() => '1.78418E+15'), grouped, exact.map((start) => `${start.slice(0, 15)}0`)];
    for (const [i, rounded] of roundings.entries()) {
      await load(profile(`a${i}`, exact));
      assert.deepEqual(tally(await load(profile(`a${i}`, rounded))), [0, 4]);
      await load(profile(`b${i}`, rounded));
      assert.deepEqual(tally(await load(profile(`b${i}`, exact))), [0, 4]);
    }
  });

  test('start times tell a second run from an overlapping slice', async () => {
    await load(profile('c', [100, 200, 300, 400]));
    assert.deepEqual(tally(await load(profile('c', [1100, 1200, 1300, 1400]))), [4, 0]);
    assert.deepEqual(tally(await load(profile('c', [300, 450, 500, 600]))), [3, 1]);
  });

  test("a second day's samples all count, and each day's file is known again", async () => {
    const days = [csv(61.5, 62, 63), csv(61.5, 64, 65)];
    for (const day of days) assert.deepEqual(tally(await load(day, 'workload=daily')), [3, 0]);
    for (const day of days) assert.deepEqual(tally(await load(day, 'workload=daily')), [0, 3]);
    assert.deepEqual(tally(await load(csv(65, 64, 63, 62, 61.5, 61.5, 61.5), 'workload=daily')), [1, 6]);
    assert.deepEqual(tally(await load(days[0], 'workload=daily&env=other')), [3, 0]);
    assert.deepEqual(tally(await load(days[0], 'workload=another')), [3, 0]);
  });

  test('one equal row is chance, unless the earlier file was that row and has grown', async () => {
    const loadAll = async (workload, ...files) => {
      const tallies = [];
      for (const times of files) tallies.push(tally(await load(csv(...times), `workload=${workload}`)).join('+'));
      return tallies;
    };
    assert.deepEqual(await loadAll('shorter', [5, 6, 7], [6], [6], [5, 6, 7]), ['3+0', '1+0', '0+1', '0+3']);
    assert.deepEqual(await loadAll('longer', [6], [5, 6], [5, 6]), ['1+0', '2+0', '0+2']);
    assert.deepEqual(await loadAll('grown', [6], [6, 7]), ['1+0', '1+1']);
  });

  test('a row stands until every import that has it is retracted', async () => {
    for (const order of ['short first', 'long first']) {
      const query = `workload=${order}`;
      const short = await load(csv(1, 2), query);
      const long = await load(csv(1, 2, 3), query);
      assert.deepEqual(tally(long), [1, 2]);
      const [first, second] = order === 'short first' ? [short, long] : [long, short];
      await retract(first);
      assert.equal(await standing(long), first === short ? 3 : 2);
      assert.deepEqual(tally(await load(csv(1, 2), query)), [0, 2]);
      await retract(second);
      assert.equal(await standing(long), 0);
    }
  });

  test('rows with keys of their own are shared too', async () => {
    const lines = (...keys) => keys.map((key) => JSON.stringify({ config: {}, time_us: 5, key })).join('\n');
    const short = await load(lines('a'), 'workload=keyed');
    assert.deepEqual(tally(await load(lines('a', 'b'), 'workload=keyed')), [1, 1]);
    assert.equal(await retract(short), 0);
    assert.deepEqual(tally(await load(lines('c'), 'workload=keyed')), [1, 0]);
  });

  test('two imports of one file at once store it once', async () => {
    const replies = await Promise.all([0, 1].map(() => load(csv(7, 8, 9), 'workload=raced')));
    assert.equal(replies[0].stored + replies[1].stored, 3);
  });

  test('a file of several parts is whole or absent, and keeps its definitions across them', async (t) => {
    const definition = { name: 'long' };
    const { id } = await (await serverFor(t)).post('/workloads', definition);
    const line = { workload: id, platform: PLATFORM, config: {}, time_us: 5, created_at: '2026-01-01T00:00:00.000Z' };
    const file = `${JSON.stringify({ ...line, definition })}\n${`${JSON.stringify(line)}\n`.repeat(33000)}`;
    await refusal(`${file}{"version": 999}\n`);
    await server.expect(404, 'GET', `/workloads/${id}`);
    assert.deepEqual(tally(await load(file)), [33001, 0]);
    assert.deepEqual(tally(await load(file)), [0, 33001]);
  });
});

test('files that format 1 imported are known again, though some now go to other workloads', async (t) => {
  const db = join(scratch(), 'old.db');
  writeFileSync(db, gunzipSync(readFileSync(samplePath('format-1.db.gz'))));
  const { load } = importer(await serverFor(t, { db }));
  const files = [
    ['kernel_details.csv', '', [0, 5]],
    ['nz-matmul-profile.csv', '', [0, 1]],
    ['graph-mode-names.csv', '', [0, 3]],
    ['profile-hf32-aicpu.csv', '', [0, 3]],
    ['OpBasicInfo.csv', '', [0, 1]],
    ['mstuner.csv', '', [0, 2]],
    ['kernel-tuner-objective.json', '', [2, 1]], // It had skipped the failures.
    ['extra-columns.csv', 'workload=mine', [0, 3]], // After its first two rows.
    ['t4-other-objective.json', 'workload=mine', [0, 2]],
    ['config_perf.csv', 'm=512&k=512&n=512&dtype=float16&order=mL0,mL1,kL0,kL1,nL0,nL1', [0, 2]],
    ['extra-columns.csv', 'workload=other', [3, 0]],
  ];
  for (const [name, query, expected] of files) assert.deepEqual(tally(await load(sample(name), query)), expected, name);
});

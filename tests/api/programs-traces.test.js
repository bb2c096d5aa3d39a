// Importing PyPTO's traces and its tuner's table. The traces are the simulator's, of feed_forward.py.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { CHIP, replay, tuned } from './support/programs.js';
import { root, sharedServer } from './support/server.js';

const trace = (name) => readFileSync(join(root, 'tests/cases/programs/traces', name), 'utf8');
const SWIMLANE = trace('merged_swimlane.json');

describe("PyPTO's files", () => {
  const server = sharedServer();
  const add = async (name) =>
    (await tuned(['--server', server.url, '--simulate', '--budget', '1'], replay(name))).workload;
  let id;
  before(async () => (id = await add('feed_forward')));
  const path = (workload, query = '') => `/imports?platform=${CHIP}&workload=${workload}&${query}`;
  const refusal = (body, workload = id, query = '') => server.expect(422, 'POST', path(workload, query), body);
  const written = async (query) => (await server.get(`/programs/${id}?platform=${CHIP}&${query}`)).written;
  async function load(body, workload = id, query = '') {
    const reply = await server.post(path(workload, query), body);
    return (await server.get(`/results?import=${reply.id}`)).results.reverse();
  }

  test("the simulator's swimlane is a simulated time and a timeline of the script as written", async () => {
    const [result] = await load(SWIMLANE);
    assert.deepEqual([result.time_us.toFixed(2), result.simulated, result.backend], ['166.04', true, 'pypto']);
    const { config, timelines } = await written('simulated=true');
    assert.deepEqual([result.config, timelines[0].length], [config, 232]);
    assert.equal((await written('')).timelines, null);
    assert.equal((await server.post(path(id), SWIMLANE)).stored, 0);
  });

  test("a chip's swimlane is timed from its first task to its last", async () => {
    const [result] = await load(JSON.stringify(JSON.parse(SWIMLANE.replace('HUB_', 'AICPU_'))));
    assert.deepEqual([result.time_us.toFixed(2), result.simulated], ['158.52', false]);
    assert.equal((await written('')).timelines[0].length, 232);
  });

  test("a bubble log gives the busiest core's time, also for a workload that is only a name", async () => {
    const [result] = await load(trace('bubble_analysis.log'), 'my-kernel');
    assert.deepEqual([result.time_us.toFixed(2), result.simulated, result.config], ['161.83', true, {}]);
  });

  test('a trace that cannot be placed or read is refused', async () => {
    assert.match((await refusal(SWIMLANE, await add('two_shapes'))).detail, /one launch.*the sum of 2/);
    assert.match((await refusal(SWIMLANE.replace('"dur"', '"length"'))).detail, /lacks its ts or its dur/);
    assert.match((await refusal(SWIMLANE.replaceAll('"X"', '"B"'))).detail, /no task/);
    assert.match((await refusal('{"traceEvents": [7, {"name": "thread_name"}]}')).detail, /a timeline/);
    assert.equal((await refusal(SWIMLANE, '')).needs, 'workload');
  });

  test('config_perf.csv gives several sites their tiles', async () => {
    const csv = `combination,time(us),a,b,c,d
combination_0,47.5,"[128, 64, 256, 256]",9,"[16, 256]","[32, 64, 64, 128, 16, 32]"
combination_1,Error,"[128, 64, 256, 256]",9,"[64, 4096]","[32, 64, 64, 128, 16, 32]"
combination_2,50,"[128, 64, 256, 256]",9,"[16]","[]"`;
    const results = await load(csv, id, 'order=cube1,mL0,kL0,kL1,nL0,_,vec1,cube2');
    assert.deepEqual(
      results.map(({ status, config }) => [status, config.stages.vec1.vec.shape]),
      [
        ['ok', [16, 256]],
        ['runtime_error', [64, 4096]],
      ],
    );
    const { best } = await server.get(`/programs/${id}?platform=${CHIP}`);
    assert.deepEqual(
      best.changes.map(({ python }) => /\(.*/.exec(python)[0]),
      ['([128, 128], [64, 256], [256, 256])', '(16, 256)', '([32, 64], [64, 128], [16, 32])'],
    );
    assert.equal((await refusal(csv)).needs, 'order');
    assert.match((await refusal(csv, id, 'order=vec7')).detail, /must name the program's tile calls/);
  });
});

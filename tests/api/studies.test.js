import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { PLATFORM, cube, matmul, matmulGraph, seededRandom, subjectOf, tensor } from './support/fixtures.js';
import { sharedServer } from './support/server.js';
import { bowl, grid, keyOf, range, studyOf } from './support/studies.js';

const distinct = (trials) => new Set(trials.map(keyOf)).size;

describe('studies', () => {
  const server = sharedServer();

  test('a series too long to read at once still yields just the configs that it lacks', async () => {
    const { id: workload } = await server.post('/workloads', grid(70));
    const configs = range(70).flatMap((x) => range(70).map((y) => ({ x, y })));
    const isLacking = ({ x, y }) => x === y && x % 10 === 0;
    const results = configs
      .filter((config) => !isLacking(config))
      .map((config) => ({ workload, platform: PLATFORM, config, time_us: bowl(config) }));
    await server.post('/results', { results });
    const trials = await (await studyOf(server, { workload, budget: 20, remeasure: 'never' })).finish();
    assert.deepEqual(
      trials.map(({ config }) => config).sort((a, b) => a.x - b.x),
      configs.filter(isLacking),
    );
  });

  test('a study ends on its budget, names the winner, and reports its progress', async () => {
    const study = await studyOf(server, { workload: grid(8), budget: 20 });
    const trials = await study.finish(({ config }) => (config.x === 8 ? { status: 'compile_error' } : undefined));
    assert.deepEqual([trials.length, distinct(trials)], [20, 20]);
    const report = await study.report();
    const failed = trials.filter(({ config }) => config.x === 8).length;
    assert.deepEqual([report.state, report.told, report.failed, report.open], ['done', 20, failed, 0]);
    assert.deepEqual(report.winner.config, { x: 3, y: 2 });
    assert.equal(report.failures.compile_error, failed);
    assert.deepEqual(
      report.curve.map((point) => point.time_us),
      trials.map(({ config }) => (config.x === 8 ? null : bowl(config))),
    );
    assert.equal(report.curve.at(-1).best_us, 10);
  });

  test('a tell may repeat what its trial says, but not contradict it', async () => {
    const workload = grid(3);
    const study = await studyOf(server, { workload, budget: 5 });
    const [first, second] = await study.take(2, { key: 7 });
    assert.deepEqual(await study.take(2, { key: '7' }), [first, second]);
    const told = {
      trial: Number(first.id),
      workload,
      platform: PLATFORM.toLowerCase(),
      config: first.config,
      time_us: 3,
    };
    for (const wrong of [{ workload: grid(3) }, { platform: 'Ascend910B4' }, { config: second.config }]) {
      const problem = await server.expect(422, 'POST', '/results', { ...told, ...wrong });
      assert.equal(problem.pointer, `/${Object.keys(wrong)[0]}`);
    }
    assert.equal((await server.post('/results', told)).stored, 1);
  });

  test('it ends when the space is used up, keeping the constraints and skipping what is measured', async () => {
    const workload = grid(4);
    workload.space.constraints = ['x * y <= 4 and not x == 2'];
    const subject = await subjectOf(server, workload);
    await subject.measure({ x: 1, y: 1 }, [5]);
    await subject.measure({ x: 1, y: 2 }, undefined, { status: 'timeout' });
    await subject.measure({ x: 1, y: 3 }, [1], { env: 'another toolchain' });
    await subject.measure(null, [2]);
    const study = await studyOf(server, { workload: subject.id, budget: 100 });
    const configs = (await study.finish()).map(({ config }) => `${config.x}${config.y}`);
    assert.deepEqual(configs.sort(), ['13', '14', '31', '41']);
    const report = await study.report();
    assert.deepEqual([report.state, report.winner.config], ['done', { x: 1, y: 1 }]);
  });

  test('rows keep their types', async () => {
    const rows = [
      ['fast', true, 0.5],
      ['slow "one"', false, 1e21],
    ];
    const workload = { name: 'rows', space: { columns: ['a', 'b', 'c'], rows } };
    const trials = await (await studyOf(server, { workload, budget: 9 })).finish(() => ({ time_us: 1 }));
    assert.deepEqual(trials.map(({ config }) => Object.values(config)).sort(), rows);
  });

  test('a space of 10^9 points is not listed', async () => {
    const parameters = Object.fromEntries(range(9).map((index) => [`p${index}`, range(10)]));
    const workload = { name: 'vast', space: { parameters, constraints: ['p1 + p2 < p3'] } };
    const trials = await (await studyOf(server, { workload, budget: 50 })).take(50);
    assert.equal(distinct(trials), 50);
    assert.ok(trials.every(({ config }) => config.p1 + config.p2 < config.p3));
  });

  test('one seed gives one sequence', async () => {
    const run = async (seed) =>
      (await (await studyOf(server, { workload: grid(30), budget: 6, seed })).finish()).map(keyOf);
    assert.deepEqual(await run(1), await run(1));
    assert.notDeepEqual(await run(1), await run(2));
  });

  test('the same settings join a running study, and a named one in any state', async () => {
    const body = { workload: grid(3), platform: PLATFORM, budget: 1 };
    for (const name of [undefined, 'nightly']) {
      const study = await studyOf(server, { ...body, name });
      assert.equal((await server.expect(200, 'POST', '/studies', { ...body, name })).id, study.id);
      await study.finish();
      const again = await server.expect(name ? 200 : 201, 'POST', '/studies', { ...body, name });
      assert.equal(again.id === study.id, Boolean(name));
    }
  });

  test('it can be stopped, resumed and extended', async () => {
    const study = await studyOf(server, { workload: grid(5), budget: 2 });
    const [first] = await study.take();
    assert.equal((await server.post(`${study.path}/stop`)).state, 'stopped');
    assert.equal((await study.ask()).done, true);
    assert.equal((await study.tell(first)).stored, 1);
    assert.equal((await server.post(`${study.path}/resume`)).state, 'running');
    assert.equal((await study.finish()).length, 1);
    assert.equal((await server.post(`${study.path}/extend`, { by: 3 })).budget, 5);
    assert.equal((await server.post(`${study.path}/extend`, { budget: 6 })).state, 'running');
    assert.equal((await study.finish()).length, 4);
    for (const body of [{}, { by: 0 }, { budget: 5 }, { by: 1, budget: 9 }])
      await server.expect(422, 'POST', `${study.path}/extend`, body);
  });

  test('results go to its environment, which is that of the first result if it was given none', async () => {
    for (const [settings, outcome] of [
      [{ env: { cann: '8.3' } }, {}],
      [{}, { env: { cann: '8.3' } }],
    ]) {
      const study = await studyOf(server, { workload: grid(3), budget: 20, ...settings });
      const trials = await study.finish(({ config }) => ({ time_us: bowl(config), ...outcome }));
      assert.deepEqual([trials.length, distinct(trials)], [9, 9]);
      const report = await study.report();
      assert.deepEqual([report.env, report.winner.measured.median_us], [{ cann: '8.3' }, 10]);
    }
  });

  test('a config that ever gave a wrong result does not win', async () => {
    const study = await studyOf(server, { workload: grid(3), budget: 9 });
    await study.finish();
    const names = { workload: study.workload, platform: PLATFORM };
    await server.post('/results', { ...names, config: { x: 3, y: 2 }, status: 'wrong_result', env: 'other' });
    assert.equal((await study.report()).winner.measured.median_us, 11);
  });

  test('results on another platform give the first pick, unless history is off', async () => {
    const elsewhere = await subjectOf(server, grid(40), 'Ascend910B4');
    for (const x of range(5)) await elsewhere.measure({ x: 7 * x, y: 17 }, [10 + Math.abs(x - 3)]);
    const first = async (settings) =>
      (await (await studyOf(server, { workload: elsewhere.id, budget: 5, ...settings })).take())[0];
    assert.notDeepEqual((await first({ history: false, env: 'cold' })).config, { x: 21, y: 17 });
    assert.deepEqual((await first({})).config, { x: 21, y: 17 });
  });

  test("a planned workload starts from the model's pick, and its trials keep every rule", async () => {
    const subject = await subjectOf(server, matmul(256, 512, 384));
    const [predicted] = (await subject.options()).options;
    const study = await studyOf(server, { workload: subject.id, budget: 12 });
    const trials = await study.take(12);
    assert.deepEqual(trials[0].config, predicted.config);
    assert.equal(distinct(trials), 12);
    for (const { config } of trials)
      await server.post('/tilings', { ...matmul(256, 512, 384), platform: PLATFORM, config });
  });

  test('a similar workload counts as history, and one of another type does not', async () => {
    const int8 = { op: 'MatMul', inputs: matmul(512, 256, 640).inputs.map((input) => ({ ...input, dtype: 'int8' })) };
    const platform = 'Ascend910B4';
    const opening = async (workload, settings) =>
      (await (await studyOf(server, { workload, platform, budget: 3, ...settings })).take(3)).map(keyOf);
    const near = await studyOf(server, { workload: matmul(512, 256, 512), platform, budget: 30 });
    for (const [index, trial] of (await near.take(30)).entries()) await near.tell(trial, { time_us: 100 - index });
    assert.notDeepEqual(
      await opening(matmul(512, 256, 640)),
      await opening(matmul(512, 256, 640), { history: false, env: 'b' }),
    );
    assert.deepEqual(await opening(int8), await opening(int8, { history: false, env: 'b' }));
  });

  describe('measuring leaders again', () => {
    const noisy = (seed, timeOf) => {
      const random = seededRandom(seed);
      return ({ config }) => ({ samples_us: range(3).map(() => timeOf(config) * (0.9 + 0.2 * random())) });
    };
    const repeatsOf = async (settings, outcomeOf) => {
      const study = await studyOf(server, { workload: grid(9), budget: 30, ...settings });
      const trials = await study.finish(outcomeOf);
      const repeats = trials.filter((trial) => trial.repeat);
      assert.equal(distinct(trials), trials.length - repeats.length);
      assert.ok(trials.length <= study.budget);
      return repeats;
    };

    test('happens at the end of the budget when they lie within the noise', async () => {
      const repeats = await repeatsOf(
        {},
        noisy(7, (config) => 100 + bowl(config)),
      );
      assert.ok(repeats.length >= 2 && repeats.length <= 6, `${repeats.length} repeats`);
    });

    test('does not happen without noise, with a clear leader, or when refused', async () => {
      assert.deepEqual(await repeatsOf({}, () => ({ samples_us: [5, 5] })), []);
      assert.deepEqual(
        await repeatsOf(
          {},
          noisy(7, (config) => bowl(config) - 9.9),
        ),
        [],
      );
      assert.deepEqual(
        await repeatsOf(
          { remeasure: 'never' },
          noisy(7, () => 100),
        ),
        [],
      );
    });

    test('unseats a lucky first result before a used-up space ends the study', async () => {
      const workload = { name: 'lucky', space: { parameters: { x: [1, 2, 3, 4] } } };
      const study = await studyOf(server, { workload, budget: 50, remeasure: 'always' });
      await study.finish(({ config, repeat }) => ({ time_us: config.x === 2 && !repeat ? 5 : 10 * config.x }));
      const { winner } = await study.report();
      assert.deepEqual([winner.config, winner.measured.median_us], [{ x: 1 }, 10]);
    });
  });

  describe('a whole plan', () => {
    /** Independent products, each of the side given. */
    const planOf = (sides, scopes) => {
      const graph = {
        name: 'products',
        inputs: sides.map((side, index) => ({ name: `x${index}`, ...tensor([side, side]) })),
        nodes: sides.map((side, index) => ({
          name: `n${index}`,
          op: 'MatMul',
          inputs: [`x${index}`, `x${index}`],
          outputs: [`y${index}`],
          scope: `side${side}`,
        })),
        outputs: sides.map((_, index) => `y${index}`),
        scopes,
      };
      return server.post('/plans', { graph, platform: PLATFORM });
    };

    test('shares one budget by the time that could be saved, and leaves pinned kernels out', async () => {
      const plan = await planOf([256, 256, 256, 272, 288], { side288: cube(128, 128) });
      const [thrice, once] = [256, 272].map(
        (side) => plan.kernels.find((kernel) => kernel.title.includes(side)).workload,
      );
      const study = await studyOf(server, { plan: plan.id, budget: 40 });
      // Far above both rooflines, so the headroom is all but the whole time.
      const trials = await study.finish(() => ({ time_us: 10_000 }));
      const countOf = (workload) => trials.filter((trial) => trial.workload === workload).length;
      assert.deepEqual([countOf(thrice), countOf(once)], [30, 10]);
      const report = await server.get(`${study.path}?workload=${once}`);
      assert.deepEqual([report.state, report.workload_count, report.curve.length], ['done', 2, 10]);
      assert.equal((await server.get(`/studies?plan=${plan.id}`)).total, 1);
    });

    test('gives what a used-up space leaves over to the others', async () => {
      const plan = await planOf([16, 16, 16, 16, 16, 16, 16, 16, 320]);
      const trials = await (await studyOf(server, { plan: plan.id, budget: 300 })).take(300);
      assert.equal(new Set(trials.map((trial) => trial.workload + keyOf(trial))).size, 300);
    });

    test('is refused with another platform, or with nothing to tune', async () => {
      const { id } = await server.post('/plans', { graph: matmulGraph(32, 32, 32), platform: PLATFORM });
      const refusal = async (body) => (await server.expect(422, 'POST', '/studies', { budget: 1, ...body })).detail;
      assert.match(await refusal({ plan: id, platform: 'Ascend910B4' }), /is for Ascend910B1/);
      assert.match(await refusal({ plan: 'abc' }), /no plan/);
      assert.match(await refusal({ plan: (await planOf([256], { side256: cube(128, 128) })).id }), /pin them all/);
    });
  });

  test('studies and trials are listed in pages, with filters', async () => {
    const workload = grid(5);
    const [running, stopped] = [
      await studyOf(server, { workload, budget: 7 }),
      await studyOf(server, { workload, budget: 8 }),
    ];
    await server.post(`${stopped.path}/stop`);
    const ids = async (query) =>
      (await server.get(`/studies?workload=${running.workload}&${query}`)).studies.map(({ id }) => id);
    assert.deepEqual(await ids(''), [stopped.id, running.id]);
    assert.deepEqual(await ids('state=running&platform=ascend910b1'), [running.id]);
    assert.deepEqual(await ids('platform=Ascend910B4'), []);

    const trials = [...(await running.take(3, { worker: 'npu0' })), ...(await running.take(2, { worker: 'npu1' }))];
    await running.tell(trials[0], { status: 'timeout' });
    const first = await server.get(`${running.path}/trials?limit=3`);
    const second = await server.get(`${running.path}/trials?limit=3&cursor=${first.next}`);
    assert.deepEqual([...first.trials, ...second.trials].map(keyOf), trials.map(keyOf).reverse());
    const failed = await server.get(`${running.path}/trials?state=failed`);
    assert.deepEqual([failed.total, failed.trials[0].result.status], [1, 'timeout']);
    const workers = (await running.report()).workers.map(({ name, leased, failed }) => [name, leased, failed]);
    assert.deepEqual(workers.sort(), [
      ['npu0', 2, 1],
      ['npu1', 2, 0],
    ]);
  });

  test('the curve of a long study is bounded, and ends at the true best', async () => {
    const study = await studyOf(server, { workload: grid(40), budget: 1000 });
    const trials = await study.take(1000);
    await server.post('/results', {
      results: trials.map(({ id }, index) => ({ trial: id, time_us: index === 500 ? 1 : 9 })),
    });
    const { curve } = await study.report();
    assert.ok(curve.length <= 400);
    assert.deepEqual([curve.at(-1).told, curve.at(-1).best_us], [1000, 1]);
  });

  test('bad requests name the place and the cause', async () => {
    await server.post('/platforms', { name: 'gpu' });
    const empty = grid(2);
    empty.space.constraints = ['x > 2'];
    for (const [change, pointer, detail] of [
      [{ budget: 0 }, '/budget', /from 1/],
      [{ budget: undefined }, '/budget', /required/],
      [{ lease_s: 0 }, '/lease_s', /seconds/],
      [{ platform: 'Ascend910' }, '/platform', /Ascend910/],
      [{ workload: 'abc' }, '/workload', /no workload/],
      [{ workload: { name: 'bare' } }, '/workload', /space/],
      [{ workload: empty }, '/workload', /constraint/],
      [{ workload: matmul(16, 16, 16), platform: 'gpu' }, '/workload', /cannot be listed/],
    ]) {
      const problem = await server.expect(422, 'POST', '/studies', {
        workload: grid(2),
        platform: PLATFORM,
        budget: 1,
        ...change,
      });
      assert.equal(problem.pointer, pointer);
      assert.match(problem.detail, detail);
    }
    const study = await studyOf(server, { workload: grid(2), budget: 1 });
    assert.equal((await server.expect(422, 'POST', `${study.path}/ask`, { count: 0 })).pointer, '/count');
    await server.expect(404, 'POST', '/studies/999999/ask');
    await server.expect(404, 'GET', `${study.path}?workload=abc`);
    await server.expect(404, 'POST', '/trials/nothing/renew');
    assert.equal((await server.expect(422, 'POST', '/results', { trial: '999999', time_us: 1 })).pointer, '/trial');
  });
});

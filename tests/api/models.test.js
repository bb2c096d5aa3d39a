import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { data, root, serverFor, tilewright } from './support/server.js';

const models = data('models');

for (const model of ['bert-base', 'llama-7b-2layers', 'resnet50', 'vit-b16']) {
  for (const platform of ['Ascend910B1', 'Ascend950PR_9579']) {
    test(`${model} plans whole on ${platform}`, { skip: models.skip }, async () => {
      const expected = JSON.parse(readFileSync(join(models.path, `${model}.expected.json`), 'utf8'));
      const dims = Object.entries(expected.dims).flatMap(([name, extent]) => ['--dim', `${name}=${extent}`]);
      const file = join(models.path, `${model}.onnx`);
      const { stdout, stderr } = await tilewright(['plan', file, '--platform', platform, ...dims, '--json']);
      assert.equal(stderr, '');
      const plan = JSON.parse(stdout);
      assert.deepEqual(plan.unplanned, []);
      assert.deepEqual(plan.outputs[0].shape, expected.output_shape);
      assert.equal(plan.macs, expected.macs);
      assert.ok(plan.baselines.searched_us <= Math.min(plan.baselines.unfused_us, plan.baselines.greedy_us));
      for (const { title, buffers } of plan.groups) {
        assert.ok(
          Object.values(buffers).every(({ used, capacity }) => used <= capacity),
          title,
        );
      }
    });
  }
}

test('the examples are planned whole, once', async (t) => {
  const server = await serverFor(t, { args: ['--examples'] });
  const { plans } = await server.get('/plans');
  assert.equal(plans.length, 8);
  assert.deepEqual(
    plans.filter((plan) => !plan.complete),
    [],
  );
  await server.restart({ args: ['--examples'] });
  assert.deepEqual((await server.get('/plans')).plans, plans);
});

test('the example program shows without PyPTO, and is the script beside it', async (t) => {
  const server = await serverFor(t, { args: ['--examples'] });
  await server.restart({ args: ['--examples'] });
  const { workloads } = await server.get('/workloads?q=rms_linear');
  assert.equal(workloads.length, 1);
  const program = await server.get(`/programs/${workloads[0].id}?platform=Ascend910B2`);
  assert.deepEqual(program.sources, {
    'rms_linear.py': readFileSync(join(root, 'examples/pypto/rms_linear.py'), 'utf8'),
  });
});

// Attention through the ways in: one kernel, whose staged config can be checked, measured, pinned and tuned.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { PLATFORM, tensor } from './support/fixtures.js';
import { root, serverFor, tilewright } from './support/server.js';

const file = join(root, 'examples/graphs/attention.json');
const graph = JSON.parse(readFileSync(file, 'utf8'));
const attentionOf = (plan) => plan.groups.find(({ ops }) => ops.includes('Attention'));

test('the table gives a line to each stage', async () => {
  const { stdout } = await tilewright(['plan', file, '--platform', PLATFORM]);
  assert.match(
    stdout,
    /Attention 4×16×512×512×64 float16 +in stages.*\n +blocks +\{"q":.*\n +c1 .*\n +c2 .*\n +v1 .*\n +v2 /,
  );
});

for (const backend of ['pypto', 'ascendc'])
  test(`under ${backend} a staged config is tuned, picked and pinned like any other`, async (t) => {
    const server = await serverFor(t);
    const plan = (more) => server.post('/plans', { graph: { ...graph, ...more }, platform: PLATFORM, backend });
    const first = attentionOf(await plan());
    assert.equal(first.backend, backend);

    const study = await server.post('/studies', { workload: first.workload, platform: PLATFORM, backend, budget: 8 });
    const { trials } = await server.post(`/studies/${study.id}/ask`, { count: 8 });
    assert.equal(new Set(trials.map(({ config }) => JSON.stringify(config))).size, 8);

    const { config, python } = trials.at(-1);
    const subject = { workload: first.workload, platform: PLATFORM, backend };
    await server.post('/results', { ...subject, config: python ?? config, time_us: first.predicted_us * 0.8 });
    const measured = attentionOf(await plan());
    assert.deepEqual([measured.source, measured.config], ['measured', config]);

    const pinned = attentionOf(await plan({ scopes: { '': first.config } }));
    assert.deepEqual([pinned.source, pinned.config], ['scope', first.config]);
  });

test('a long context needs no memory for its scores', async (t) => {
  const server = await serverFor(t);
  const operand = tensor([1, 32, 32000, 128], 'bfloat16');
  const inputs = ['q', 'k', 'v'].map((name) => ({ name, ...operand }));
  const nodes = [{ op: 'Attention', inputs: ['q', 'k', 'v'], outputs: ['y'], attrs: { is_causal: 1 } }];
  const plan = await server.post('/plans', { graph: { inputs, nodes, outputs: ['y'] }, platform: PLATFORM });
  assert.equal(plan.groups.length, 1);
  assert.ok(plan.memory.peak_bytes < 2 ** 31);
});

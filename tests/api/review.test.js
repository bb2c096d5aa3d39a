import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { PLATFORM, cube, matmul, matmulGraph, subjectOf } from './support/fixtures.js';
import { sharedServer } from './support/server.js';

describe('review', () => {
  const server = sharedServer();
  const propose = (subject, config, reason = 'it measures best') =>
    server.post('/proposals', { ...subject.names, config, reason });
  const review = ({ id }, verdict, text) => server.post(`/proposals/${id}/reviews`, { verdict, text });
  const reread = ({ id }) => server.get(`/proposals/${id}`);

  test('a difference is called real only on enough samples that do not overlap', async () => {
    const cases = [
      [[20, 10], [20, 10], 'tie', false],
      [[10], [20, 21, 22], 'tie', false],
      [[10, 11, 21], [20, 21, 22], 'tie', true],
      [[100, 100, 100], [100.1, 100.1, 100.1], 'tie', true],
      [[10, 11, 12], [20, 21, 22], 'faster', true],
      [[30, 31, 32], [20, 21, 22], 'slower', true],
      [[10, 11, 12], null, 'not_measured', false],
    ];
    for (const [index, [ours, vendors, verdict, isEnough]] of cases.entries()) {
      const subject = await subjectOf(server, { name: `comparison ${index}` });
      await subject.measure({ block: 1 }, ours);
      if (vendors) await subject.measure(null, vendors);
      const { vendor } = (await propose(subject, { block: 1 })).evidence;
      assert.deepEqual([vendor.verdict, vendor.enough_samples], [verdict, isEnough], `${ours} against ${vendors}`);
    }
  });

  test('plans use the choice until a later one supersedes it, and its evidence is kept', async () => {
    const subject = await subjectOf(server, matmul(512, 512, 512));
    const kernel = async () =>
      (await server.post('/plans', { graph: matmulGraph(512, 512, 512), platform: PLATFORM })).kernels[0];
    await subject.measure(cube(64, 64), [30, 31, 32]);
    const first = await propose(subject, cube(64, 64));
    assert.equal(
      (await server.expect(200, 'POST', '/proposals', { ...subject.names, config: cube(64, 64), reason: 'again' })).id,
      first.id,
    );
    assert.equal((await review(first, 'approve')).state, 'approved');
    await server.expect(409, 'POST', `/proposals/${first.id}/reviews`, { verdict: 'reject' });
    assert.deepEqual([(await kernel()).source, (await kernel()).config], ['approved', cube(64, 64)]);

    await subject.measure(cube(64, 64), [33, 34]);
    await subject.measure(cube(128, 128), [20, 21, 22]);
    const flagged = await reread(first);
    assert.deepEqual([flagged.evidence.proposed.measured.count, flagged.evidence_now.proposed.measured.count], [3, 5]);
    assert.deepEqual(
      flagged.flags.map(({ flag, config }) => [flag, config]),
      [['faster_option', cube(128, 128)]],
    );

    const second = await review(await propose(subject, cube(128, 128)), 'approve', 'agreed');
    assert.equal(second.evidence.choice.verdict, 'faster');
    assert.deepEqual(
      (await reread(first)).reviews.map((entry) => entry.verdict),
      ['approve', 'supersede'],
    );
    assert.deepEqual((await kernel()).config, cube(128, 128));
    await review(second, 'withdraw');
    assert.notEqual((await kernel()).source, 'approved');
  });

  test('one choice stands when approvals race', async () => {
    const subject = await subjectOf(server, { name: 'race' });
    const proposals = await Promise.all([1, 2, 3, 4, 5, 6].map((block) => propose(subject, { block })));
    await Promise.all(proposals.map((proposal) => review(proposal, 'approve')));
    const count = async (state) => (await server.get(`/proposals?workload=${subject.id}&state=${state}`)).total;
    assert.deepEqual([await count('approved'), await count('superseded')], [1, 5]);
  });

  test('a choice is flagged when a new toolchain slows it or it goes wrong', async () => {
    const subject = await subjectOf(server, { name: 'regression' });
    await subject.measure({ block: 1 }, [10, 11, 12], { env: '8.2' });
    const choice = await review(await propose(subject, { block: 1 }), 'approve');
    const flags = async () => (await reread(choice)).flags.map(({ flag }) => flag);
    await subject.measure({ block: 1 }, [11, 12, 13], { env: '8.3' });
    assert.deepEqual(await flags(), []);
    await subject.measure({ block: 1 }, [20, 21, 22], { env: '9.0' });
    assert.deepEqual(await flags(), ['regressed']);
    await subject.measure({ block: 1 }, undefined, { status: 'wrong_result' });
    assert.deepEqual(await flags(), ['wrong_result', 'regressed']);
    await server.expect(422, 'POST', '/proposals', { ...subject.names, config: { block: 1 }, reason: 'again' });
  });

  test('a config that breaks a rule cannot be proposed', async () => {
    const problem = await server.expect(422, 'POST', '/proposals', {
      workload: matmul(4096, 4096, 4096),
      platform: PLATFORM,
      config: cube(256, 256),
      reason: 'bigger is better',
    });
    assert.equal(problem.violations[0].rule, 'cube.l0c-capacity');
    assert.ok(problem.nearest.cube);
  });

  test("the Markdown has the call and the evidence, and people's text stays text", async () => {
    const subject = await subjectOf(server, matmul(640, 512, 512));
    await subject.measure(cube(64, 64), [60, 61, 62]);
    await subject.measure(null, [79, 80, 81]);
    const proposal = await propose(subject, cube(64, 64), '<img src=x>\n# [link](y)');
    const markdown = await server.get(`/proposals/${proposal.id}/markdown`);
    assert.match(markdown, /```python\npypto\.set_cube_tile_shapes\(/);
    assert.match(markdown, /\| Vendor's kernel \| 80 \|.*\| faster \(1\.31×\) \|/);
    assert.ok(markdown.includes('\\<img src=x\\> \\# \\[link\\](y)'));
  });
});

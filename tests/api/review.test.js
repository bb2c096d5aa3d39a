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
      ['comment', 'approve', 'supersede'],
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

  const flagsOf = async (proposal) => (await reread(proposal)).flags.map(({ flag }) => flag);
  const refusal = ({ id }, body, status = 409) => server.expect(status, 'POST', `/proposals/${id}/reviews`, body);

  test('a regression is flagged whichever environment was seen first, until it is approved again', async () => {
    const subject = await subjectOf(server, { name: 'order of environments' });
    const time = (env, us) => subject.measure({ block: 1 }, [us - 1, us, us + 1], { env });
    await subject.measure({ block: 2 }, [500], { env: '8.3' });
    await time('8.1', 200);
    await time('8.2', 101);
    const choice = await review(await propose(subject, { block: 1 }), 'approve');
    assert.deepEqual([choice.evidence.env, choice.flags], ['8.2', []]);
    await refusal(choice, { verdict: 'approve' });
    await time('8.3', 151);
    await time('8.2', 101);
    assert.deepEqual(await flagsOf(choice), ['regressed']);
    assert.match(await server.get(`/proposals/${choice.id}/markdown`), /Flagged\*\* `regressed`: .* 151 µs/);

    const again = await review(choice, 'approve', 'the compiler is slower for all');
    assert.deepEqual([again.state, again.flags, again.evidence.env], ['approved', [], '8.3']);
    await time('8.3', 151);
    assert.deepEqual(await flagsOf(choice), []);
    await time('9.0', 300);
    assert.deepEqual(await flagsOf(choice), ['regressed']);
    await time('9.1', 150);
    assert.deepEqual(await flagsOf(choice), []);
  });

  for (const env of ['8.2', '8.3']) {
    test(`a choice approved under 8.2 that then only fails under ${env} is flagged`, async () => {
      const subject = await subjectOf(server, { name: `failing under ${env}` });
      const fail = () => subject.measure({ block: 1 }, undefined, { env, status: 'compile_error' });
      await subject.measure({ block: 1 }, [10, 11, 12], { env: '8.2' });
      const choice = await review(await propose(subject, { block: 1 }), 'approve');
      await fail();
      const [flag] = (await reread(choice)).flags;
      assert.deepEqual([flag.flag, flag.env], ['regressed', env]);
      assert.match(flag.detail, /has only failed/);
      assert.deepEqual((await review(choice, 'approve')).flags, []);
      await fail();
      assert.deepEqual(await flagsOf(choice), ['regressed']);
    });
  }

  test('flagged choices are found however many others there are, in pages', async () => {
    const { name: platform } = await server.post('/platforms', { name: 'flags' });
    const flagged = [];
    for (let index = 0; index < 7; index++) {
      const subject = await subjectOf(server, { name: `flagged ${index}` }, platform);
      const { id } = await review(await propose(subject, { block: 1 }), 'approve');
      if (index % 3 > 0) continue;
      await subject.measure({ block: 1 }, undefined, { status: 'wrong_result' });
      flagged.unshift(id);
    }
    const page = (more = '') => server.get(`/proposals?flagged=true&platform=${platform}&limit=2${more}`);
    const first = await page();
    const second = await page(`&cursor=${first.next}`);
    const ids = [...first.proposals, ...second.proposals].map(({ id }) => id);
    assert.deepEqual([ids, second.total, second.next], [flagged, 3, null]);
  });

  test('a decision is refused if the proposal or the choice has moved since its author saw it', async () => {
    const subject = await subjectOf(server, { name: 'stale decisions' });
    const [slow, fast] = [await propose(subject, { block: 1 }), await propose(subject, { block: 2 })];
    await review(fast, 'comment', 'a comment moves nothing');
    await server.post(`/proposals/${fast.id}/reviews`, { verdict: 'approve', revision: fast.revision });
    assert.match((await refusal(slow, { verdict: 'approve', revision: slow.revision })).detail, /choice has changed/);
    assert.match((await refusal(fast, { verdict: 'withdraw', revision: fast.revision })).detail, /become approved/);
    assert.equal((await reread(fast)).state, 'approved');
    await server.post(`/proposals/${slow.id}/reviews`, { verdict: 'approve', revision: (await reread(slow)).revision });
  });

  test('nothing that is said is lost, doubled or blank', async () => {
    const subject = await subjectOf(server, { name: 'discussion' });
    const proposal = await propose(subject, { block: 1 }, 'first');
    for (const reason of ['first', 'second', 'second']) await propose(subject, { block: 1 }, reason);
    for (const text of ['yes', 'yes', 'no', 'yes']) await review(proposal, 'comment', text);
    assert.deepEqual(
      (await reread(proposal)).reviews.map(({ text }) => text),
      ['second', 'yes', 'no', 'yes'],
    );
    await subject.measure({ block: 1 }, [1]);
    const [{ id }] = (await subject.results()).results;
    for (const blank of [' ', '\t\n', '\u3000\u200b']) {
      await refusal(proposal, { verdict: 'comment', text: blank }, 422);
      await server.expect(422, 'POST', '/proposals', { ...subject.names, config: { block: 2 }, reason: blank });
      await server.expect(422, 'POST', `/results/${id}/retraction`, { reason: blank });
    }
  });

  test('failures stand beside the times, also in the Markdown of a decided proposal', async () => {
    const subject = await subjectOf(server, { name: 'crashes' });
    await subject.measure({ block: 1 }, [10, 11, 12], { env: { cann: '8.3' } });
    for (let crash = 0; crash < 3; crash++)
      await subject.measure({ block: 1 }, undefined, { status: 'runtime_error', env: { cann: '8.3' } });
    const proposal = await propose(subject, { block: 1 });
    assert.equal(proposal.evidence.proposed.failures, 3);
    const table = async () =>
      /```json[^]*Environment.*/.exec(await server.get(`/proposals/${proposal.id}/markdown`))[0];
    const open = await table();
    assert.match(open, /\| Proposed \| 11 \| {2}\| 3 \| 3 \|/);
    await review(proposal, 'reject');
    await subject.measure({ block: 1 }, [50], { env: { cann: '8.3' } });
    assert.equal(await table(), open);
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

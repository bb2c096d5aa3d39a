import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { subjectOf } from './support/fixtures.js';
import { scratch, serverFor, tilewright } from './support/server.js';

const ROLES = ['anyone', 'viewer', 'tuner', 'reviewer', 'admin'];

/** A running server that gets one token for each role from the command line. */
async function team(t) {
  const server = await serverFor(t);
  await server.get('/tokens');
  const people = { server, anyone: server };
  for (const role of ROLES.slice(1)) {
    people[role] = server.as(
      (await tilewright(['token', 'create', role, '--role', role, '--db', server.db])).stdout.trim(),
    );
  }
  return people;
}

test('every route needs its least role, and nothing more', async (t) => {
  const people = await team(t);
  const { paths } = await people.viewer.get('/openapi.json');
  const open = [];
  for (const [template, operations] of Object.entries(paths)) {
    for (const [method, operation] of Object.entries(operations)) {
      const least = ROLES.indexOf(operation['x-least-role']);
      if (least === 0) open.push(`${method} ${template}`);
      if (method !== 'get' && least < 2)
        assert.match(template, /\/(session|tilings|(tilings|lock)\/check)$/, 'a viewer changes nothing');
      for (const [rank, role] of ROLES.slice(0, least + 1).entries()) {
        const { status } = await people[role].request(method.toUpperCase(), `~${template.replace(/\{\w+\}/g, '999')}`);
        if (rank < least) assert.equal(status, rank === 0 ? 401 : 403, `${role}: ${method} ${template}`);
        else
          assert.ok(status < 500 && status !== 401 && status !== 403, `${role}: ${method} ${template} gave ${status}`);
      }
    }
  }
  assert.deepEqual(open.sort(), [
    'get /',
    'get /api/v1/session',
    'get /healthz',
    'get /static/{path}',
    'post /api/v1/session',
  ]);
});

test('a browser signs in with a cookie, which revoking the token ends', async (t) => {
  const { server, tuner } = await team(t);
  await server.expect(401, 'POST', '/session', { token: 'tw_wrong' });
  const setCookie = (await server.request('POST', '/session', { token: tuner.token })).headers.get('set-cookie');
  assert.match(setCookie, /; HttpOnly; SameSite=Strict/);
  const headers = { cookie: setCookie.split(';')[0] };
  assert.equal((await server.expect(200, 'GET', '/session', undefined, headers)).user, 'tuner');

  const kept =
    readFileSync(server.db, 'latin1') + readFileSync(`${server.db}-wal`, 'latin1') + server.output.stderr + setCookie;
  assert.ok(!kept.includes(tuner.token), 'the secret is in no file, log or cookie');
  await tilewright(['token', 'revoke', 'tuner', '--db', server.db]);
  await server.expect(401, 'GET', '/workloads', undefined, headers);
  await tuner.expect(401, 'GET', '/workloads');
  assert.match(
    (await tilewright(['token', 'list', '--db', server.db])).stdout,
    /^tuner +tuner +[\d-]{10} +[\d-]{10}$/m,
  );
});

test('authors cannot approve their own proposals, nor tuners any', async (t) => {
  const { tuner, reviewer, admin } = await team(t);
  const subject = await subjectOf(tuner, { name: 'kernel' });
  const { id, author } = await reviewer.post('/proposals', { ...subject.names, config: { block: 1 }, reason: 'mine' });
  assert.equal(author, 'reviewer');
  await reviewer.expect(403, 'POST', `/proposals/${id}/reviews`, { verdict: 'approve' });
  for (const verdict of ['approve', 'reject', 'withdraw'])
    await tuner.expect(403, 'POST', `/proposals/${id}/reviews`, { verdict });
  await tuner.post(`/proposals/${id}/reviews`, { verdict: 'comment', text: 'looks right' });
  const { reviews } = await admin.post(`/proposals/${id}/reviews`, { verdict: 'approve' });
  assert.deepEqual(
    reviews.map((review) => review.author),
    ['tuner', 'admin'],
  );
});

for (const args of [
  ['--listen', '0.0.0.0:0'],
  ['--public-url', 'https://tiles.example/tools/tw/'],
]) {
  test(`the first start with ${args.join(' ')} makes an admin token and shows it once`, async (t) => {
    const server = await serverFor(t, { args });
    server.url = `http://127.0.0.1:${server.port}`;
    await server.expect(401, 'GET', '/workloads');
    const [token] = /tw_\w+/.exec(server.output.stderr);
    assert.equal((await server.as(token).get('/session')).role, 'admin');
    await server.restart({ args });
    await server.stop();
    assert.doesNotMatch(server.output.stderr, /tw_/);
  });
}

test('it serves HTTPS from certificate files', async (t) => {
  const [certificate, key] = ['certificate.pem', 'key.pem'].map((name) => join(scratch(), name));
  const request =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
  execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', certificate], { stdio: 'ignore' });
  const server = await serverFor(t, { args: ['--tls-cert', certificate, '--tls-key', key] });
  assert.match(server.url, /^https:/);
  assert.equal((await tilewright(['token', 'list', '--server', server.url, '--ca-cert', certificate])).code, 0);
  assert.match((await tilewright(['token', 'list', '--server', server.url])).stderr, /certificate/);
  assert.match(
    (await tilewright(['serve', '--listen', '127.0.0.1:0', '--tls-cert', key, '--tls-key', key])).stderr,
    /matching pair/,
  );
});

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { request } from 'node:http';
import { connect } from 'node:net';
import { describe, test } from 'node:test';
import { serverFor, sharedServer, tilewright, until } from './support/server.js';

/** For headers that fetch will not send. */
async function statusWith(server, headers) {
  const [response] = await once(request(`${server.url}/api/v1/session`, { headers, agent: false }).end(), 'response');
  response.resume();
  return response.statusCode;
}

describe('the HTTP layer', () => {
  const server = sharedServer();

  test('refuses a foreign Host or Origin', async () => {
    assert.equal(await statusWith(server, { host: `localhost:${server.port}` }), 200);
    assert.equal(await statusWith(server, { origin: server.url }), 200);
    for (const host of ['evil.example', '127.0.0.1.evil.example', 'localhost.evil.example']) {
      assert.equal(await statusWith(server, { host }), 403, host);
    }
    for (const origin of ['https://evil.example', 'null', 'http://127.0.0.1:1']) {
      assert.equal(await statusWith(server, { origin }), 403, origin);
    }
  });

  test('serves the page under a strict policy, and lets a browser keep it', async () => {
    const { headers } = await server.request('GET', '~/?from=chat');
    assert.match(headers.get('content-security-policy'), /default-src 'self'/);
    assert.doesNotMatch(headers.get('content-security-policy'), /unsafe/);
    assert.equal((await fetch(server.url, { headers: { 'if-none-match': headers.get('etag') } })).status, 304);
    await server.expect(404, 'GET', '~/static/..%2Fmigrations%2F001_tokens.sql');
  });

  test('tells a wrong path, method, query and body apart', async () => {
    await server.expect(404, 'GET', '/nothing');
    const wrongMethod = await server.request('PUT', '/tokens', {});
    assert.equal(wrongMethod.status, 405);
    assert.equal(wrongMethod.headers.get('allow'), 'GET, POST');
    assert.match((await server.expect(422, 'GET', '/tokens?limt=1')).detail, /"limt".*limit cursor/);
    assert.match((await server.expect(400, 'POST', '/tokens', '{"name": ')).detail, /line 1/);
    assert.equal((await server.expect(422, 'POST', '/tokens', { name: 'a', role: 'boss' })).pointer, '/role');
  });

  test('answers 413 to a client that sends too much without asking', async () => {
    assert.match((await server.expect(413, 'POST', '/tokens', Buffer.alloc(20 << 20))).detail, /4096 bytes/);
  });

  test('counts and logs each request, without its query', async () => {
    await server.get('/tokens?limit=777');
    await until(() => server.output.stderr.includes('"method":"GET","path":"/api/v1/tokens","status":200'));
    assert.doesNotMatch(server.output.stderr, /limit=777/);
    assert.match(
      await server.get('~/metrics'),
      /^tilewright_requests_total\{method="GET",route="\/api\/v1\/tokens",status="2xx"\} 1$/m,
    );
  });

  test('refuses a second server on the same file or port', async () => {
    const sameFile = await tilewright(['serve', '--db', server.db, '--listen', '127.0.0.1:0']);
    assert.match(sameFile.stderr, /another Tilewright server/);
    const samePort = await tilewright(['serve', '--listen', `127.0.0.1:${server.port}`]);
    assert.match(samePort.stderr, /in use/);
    assert.deepEqual([sameFile.code, samePort.code], [1, 1]);
  });
});

test('SIGTERM finishes a request in flight', async (t) => {
  const server = await serverFor(t);
  const body = '{"name": "late", "role": "viewer"}';
  const socket = connect(server.port, '127.0.0.1').setEncoding('utf8');
  socket.write(
    `POST /api/v1/tokens HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: ${body.length}\r\n\r\n`,
  );
  assert.match((await once(socket, 'data'))[0], /100 Continue/);
  server.child.kill('SIGTERM');
  socket.write(body);
  assert.match((await once(socket, 'data'))[0], /201 Created/);
  socket.destroy();
  assert.equal((await server.exited).code, 0);
});

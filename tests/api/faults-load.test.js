import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { get } from 'node:http';
import { connect } from 'node:net';
import { test } from 'node:test';
import { benchOf, sizeOf, sql } from './support/database.js';
import { serverFor, until } from './support/server.js';

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));

async function openSocket(server) {
  const socket = connect(server.port, '127.0.0.1').setEncoding('utf8');
  await once(socket, 'connect');
  return socket.on('error', () => {});
}

/** Adds copies of the first result behind the server's back, each with a key of its own: far quicker than posting. */
async function growHistory(server, count) {
  await server.stop();
  sql(
    server.db,
    `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count})
     INSERT INTO results (series, config, status, time_us, created_ms, key)
     SELECT series, config, status, time_us, created_ms, printf('old %07d', i) FROM n, results WHERE number = 1`,
    `UPDATE series SET result_count = result_count + ${count}, last_result = last_result + ${count}`,
    `INSERT INTO samples SELECT series, config, time_us, ${count} FROM results WHERE number = 1`,
    `UPDATE options SET sample_count = sample_count + ${count}, result_count = result_count + ${count}`,
  );
  await server.start();
}

test('1,000 connections are all served while all are open', async (t) => {
  const server = await serverFor(t);
  const sockets = [];
  while (sockets.length < 1000) sockets.push(await openSocket(server));
  for (let round = 0; round < 2; round++) {
    const replies = sockets.map((socket) => {
      socket.write('GET /api/v1/results HTTP/1.1\r\nHost: localhost\r\n\r\n');
      return once(socket, 'data');
    });
    for (const [reply] of await Promise.all(replies)) assert.match(reply, /^HTTP\/1.1 200 /);
  }
  for (const socket of sockets) socket.destroy();
});

test('overload gets 503 with Retry-After, while reads go on and admitted work is finished', async (t) => {
  const server = await serverFor(t);
  const bench = await benchOf(server);
  const holdUntilInputEnds = `import sqlite3, sys
db = sqlite3.connect(sys.argv[1]); db.execute('BEGIN IMMEDIATE'); print(flush=True); sys.stdin.read()`;
  const holder = spawn('python3', ['-c', holdUntilInputEnds, server.db]);
  t.after(() => holder.kill());
  await once(holder.stdout, 'data');

  const refused = [];
  const replies = many(320, async (index) => {
    const reply = await server.request('POST', bench.importPath, `block,time_us\n${index},1\n`);
    if (reply.status !== 201) refused.push(reply);
  });
  await until(() => refused.some(({ body }) => /overloaded/.test(body.detail)));
  assert.equal(await bench.count(), 0);
  holder.stdin.end();
  await Promise.all(replies);

  for (const { status, headers } of refused) assert.deepEqual([status, headers.get('retry-after')], [503, '1']);
  assert.equal(await bench.count(), 320 - refused.length);
});

test('slow clients that hold every connection are cut off, and others are served', async (t) => {
  const server = await serverFor(t, { prefix: ['prlimit', '--nofile=256'] });
  const starts = [
    'GET /',
    'GET / HTTP/1.1\r\nX-Slow: ',
    'POST /api/v1/results HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999\r\n\r\n',
  ];
  for (const start of starts) {
    const sockets = await Promise.all(many(70, () => openSocket(server)));
    for (const socket of sockets) socket.resume().write(start);
    const drip = setInterval(() => sockets.forEach((socket) => socket.write('a')), 100);
    t.after(() => clearInterval(drip));
    const [response] = await once(get(`${server.url}/healthz`, { agent: false }), 'response');
    assert.equal(response.resume().statusCode, 200);
    await until(() => sockets.some((socket) => socket.destroyed));
    clearInterval(drip);
    for (const socket of sockets) socket.destroy();
  }
});

test('a stalled export of 100,000 rows holds up no write, and the log stays bounded', async (t) => {
  const server = await serverFor(t);
  const bench = await benchOf(server);
  await server.post('/results', bench.batch('first', 1));
  await growHistory(server, 99_999);

  const [response] = await once(get(`${server.url}/api/v1/exports/results`, { agent: false }), 'response');
  const bulky = { ...bench.names, config: null, time_us: 1, metrics: { note: 'x'.repeat(16_000) } };
  for (let post = 0; post < 50; post++) await server.post('/results', { results: many(50, () => bulky) });
  assert.ok(sizeOf(server.db) > 40e6, 'enough was written to outgrow the bound');
  assert.ok(sizeOf(`${server.db}-wal`) < 21e6, `the log has ${sizeOf(`${server.db}-wal`)} bytes`);
  assert.doesNotMatch(server.output.stderr, /exports/, 'the export is still under way');

  let lines = 0;
  for await (const chunk of response) lines += chunk.toString('latin1').split('\n').length - 1;
  assert.equal(lines, 100_000);
});

test('a retry over a history of a million results stores nothing twice, and reads little of it', async (t) => {
  const server = await serverFor(t);
  const bench = await benchOf(server);
  await server.post('/results', bench.batch('first', 1));
  await growHistory(server, 999_999);

  const bytesRead = () => Number(/rchar: (\d+)/.exec(readFileSync(`/proc/${server.child.pid}/io`, 'utf8'))[1]);
  for (const expected of [150, 0]) {
    const before = bytesRead();
    const { stored, duplicates } = await server.post('/results', bench.batch('new', 150));
    assert.deepEqual([stored, duplicates], [expected, 150 - expected]);
    assert.ok(bytesRead() - before < sizeOf(server.db) / 20);
    await server.restart();
  }
  assert.equal(await bench.count(), 1_000_150);
});

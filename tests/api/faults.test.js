import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { benchOf, sizeOf, sql } from './support/database.js';
import { scratch, serverFor, tilewright, until } from './support/server.js';

/** Sound as a file, and with summaries that agree with the results. */
function assertSound(db) {
  assert.deepEqual(sql(db, 'PRAGMA integrity_check'), [['ok']]);
  const [[results, ...summaries]] = sql(
    db,
    `SELECT count(*), (SELECT total(result_count) FROM series), (SELECT total(result_count) FROM options)
     FROM results WHERE retraction IS NULL`,
  );
  assert.deepEqual(summaries, [results, results]);
}

describe('a process that is killed', () => {
  test('during writes loses no acknowledged batch, and stores none in part', async (t) => {
    const server = await serverFor(t);
    const bench = await benchOf(server);
    const acknowledged = [];
    let sent = 0;
    async function postUntilRefused() {
      for (;;) {
        const tag = String(sent++);
        const reply = await server.request('POST', '/results', bench.batch(tag, 40)).catch(() => null);
        if (!reply) return;
        assert.equal(reply.status, 201);
        acknowledged.push(tag);
      }
    }
    for (let round = 1; round <= 4; round++) {
      const clients = Array.from({ length: 8 }, postUntilRefused);
      const goal = acknowledged.length + 10 * round;
      await until(() => acknowledged.length >= goal);
      await server.kill();
      await Promise.all(clients);
      await server.start();
    }
    await server.stop();
    const stored = new Map(sql(server.db, 'SELECT CAST(key AS INTEGER) AS tag, count(*) FROM results GROUP BY tag'));
    assert.deepEqual(new Set(stored.values()), new Set([40]));
    for (const tag of acknowledged) assert.ok(stored.has(Number(tag)), `batch ${tag} is lost`);
    assertSound(server.db);
  });

  test('during an import keeps all of it or none, and the file can be sent again', async (t) => {
    const ROWS = 30_000;
    const server = await serverFor(t);
    const bench = await benchOf(server);
    await server.post('/results', bench.batch('before', 5));
    const logged = sizeOf(`${server.db}-wal`);
    const importing = server.request('POST', bench.importPath, bench.csv(ROWS)).catch(() => null);
    while (sizeOf(`${server.db}-wal`) === logged) await sleep(0);
    await server.kill();
    const reply = await importing;

    await server.start();
    const kept = (await bench.count()) - 5;
    assert.ok(kept === ROWS || (kept === 0 && !reply), `${kept} rows are kept`);
    assert.equal((await server.get('/imports')).total, kept / ROWS);
    assert.equal((await server.post(bench.importPath, bench.csv(ROWS))).stored, ROWS - kept);
    await server.stop();
    assertSound(server.db);
  });

  // Passing a limit on file size kills as abruptly as SIGKILL, and at a write of our choosing.
  test('at any point of a migration leaves a database that the next start finishes', async () => {
    const create = (db, name, prefix) => tilewright(['token', 'create', name, '--db', db], { prefix });
    const schemaOf = (db) => sql(db, 'SELECT sql FROM sqlite_schema ORDER BY name');
    const whole = join(scratch(), 'whole.db');
    await create(whole, 'first');
    const size = sizeOf(whole);
    for (const limit of [1, 512, 4096, 20_000, 40_000, size >> 1, size - 4096, size]) {
      const db = join(scratch(), 'killed.db');
      assert.equal((await create(db, 'first', ['prlimit', '--core=0', `--fsize=${limit}`])).signal, 'SIGXFSZ');
      const again = await create(db, 'second');
      assert.equal(again.code, 0, `killed at byte ${limit}: ${again.stderr}`);
      assert.deepEqual(schemaOf(db), schemaOf(whole));
    }
  });
});

test('a full disk refuses writes clearly, keeps reads working, and needs no restart', async (t) => {
  const server = await serverFor(t);
  const bench = await benchOf(server);
  const limitFiles = (bytes) => execFileSync('prlimit', [`--pid=${server.child.pid}`, `--fsize=${bytes}:`]);
  await server.post('/results', bench.batch('before', 100));

  limitFiles(sizeOf(`${server.db}-wal`) + 5000);
  for (const [path, body] of [
    ['/results', bench.batch('refused', 500)],
    ['/results', bench.batch('too large to spool', 20_000)],
    [bench.importPath, bench.csv(2000)],
  ]) {
    assert.match((await server.expect(507, 'POST', path, body)).detail, /disk is full, so nothing was stored/);
  }
  assert.equal(await bench.count(), 100);
  assert.equal((await bench.options()).options.length, 50);

  limitFiles('unlimited');
  assert.equal((await server.post('/results', bench.batch('refused', 500))).stored, 500);
  await server.kill();
  await server.start();
  assert.equal(await bench.count(), 600);
  await server.stop();
  assertSound(server.db);
});

test('commands write beside a busy server, and neither loses a row', async (t) => {
  const server = await serverFor(t);
  const bench = await benchOf(server);
  const file = join(scratch(), 'times.csv');
  writeFileSync(file, bench.csv(1000));
  let batches = 0;
  let isDone = false;
  const posting = (async () => {
    while (!isDone) await server.post('/results', bench.batch(batches++, 100));
  })();
  const imports = await Promise.all(
    ['a', 'b', 'c'].map((name) =>
      tilewright(['import', file, '--db', server.db, '--platform', 'TestBench', '--workload', name]),
    ),
  );
  isDone = true;
  await posting;
  for (const { code, stderr } of imports) assert.equal(code, 0, stderr);
  assert.equal((await server.get('/results?limit=1')).total, 3000 + 100 * batches);
  await server.stop();
  assertSound(server.db);
});

describe('a file is refused untouched', () => {
  const edit = (db, change) => writeFileSync(db, change(readFileSync(db)));
  const kinds = [
    ['if it is not a database', /not a Tilewright database/, (db) => writeFileSync(db, 'notes\n'.repeat(99))],
    ['if a newer release wrote it', /newer Tilewright.*format 999/, (db) => sql(db, 'PRAGMA user_version = 999')],
    ['if it is cut short', /damaged/, (db) => edit(db, (bytes) => bytes.subarray(0, 50_000))],
    ['if some pages are overwritten', /damaged/, (db) => edit(db, (bytes) => bytes.fill(0xaa, 8192, 20_000))],
    [
      "if it is another program's",
      /belongs to another program/,
      (db) => {
        writeFileSync(db, '');
        sql(db, 'PRAGMA journal_mode = WAL', 'CREATE TABLE results (x)');
      },
    ],
  ];
  for (const [name, message, spoil] of kinds) {
    test(name, async () => {
      const db = join(scratch(), 'spoilt.db');
      await tilewright(['token', 'create', 'first', '--db', db]);
      spoil(db);
      const before = readFileSync(db);
      for (const command of [
        ['serve', '--listen', '127.0.0.1:0'],
        ['token', 'create', 'second'],
        ['export', 'csv'],
      ]) {
        const { code, stderr } = await tilewright([...command, '--db', db]);
        assert.equal(code, 1);
        assert.match(stderr, message);
      }
      assert.ok(readFileSync(db).equals(before));
      assert.equal(sizeOf(`${db}-wal`), 0);
    });
  }
});

describe('a backup', () => {
  test('taken during writes restores whole batches, all that were acknowledged before it', async (t) => {
    const server = await serverFor(t);
    const bench = await benchOf(server);
    const copy = join(scratch(), 'copy.db');
    let batches = 0;
    let outcome;
    while (batches < 3) await server.post('/results', bench.batch(batches++, 100));
    const copying = tilewright(['backup', copy, '--db', server.db]).then((ended) => (outcome = ended));
    while (!outcome) await server.post('/results', bench.batch(batches++, 100));
    assert.equal((await copying).code, 0, outcome.stderr);
    assert.deepEqual(readdirSync(dirname(copy)), ['copy.db']);
    assert.equal(statSync(copy).mode & 0o777, 0o600);

    await server.restart({ db: copy });
    const restored = await bench.count();
    assert.ok(restored >= 300 && restored % 100 === 0, `${restored} results`);
    assert.equal((await server.post('/results', bench.batch(0, 101))).stored, 1);
    await server.stop();
    assertSound(copy);
  });

  test('replaces no file, and leaves nothing behind when it fails', async () => {
    const cwd = scratch();
    await tilewright(['token', 'create', 'first'], { cwd });
    const damaged = readFileSync(join(cwd, 'tilewright.db')).fill(0xaa, 8192, 20_000);
    writeFileSync(join(cwd, 'damaged.db'), damaged);
    const folder = scratch();
    const [taken, copy] = [join(folder, 'taken'), join(folder, 'copy.db')];
    writeFileSync(taken, 'precious');
    for (const [args, message, prefix] of [
      [[taken], /already exists/],
      [['tilewright.db'], /already exists/],
      [[join(folder, 'absent/copy.db')], /cannot write.*No such file/],
      [[copy, '--db', 'absent.db'], /absent.db: cannot open/],
      [[copy, '--db', taken], /not a Tilewright database/],
      [[copy, '--db', 'damaged.db'], /damaged/],
      [[copy], /cannot write.*No space/, ['prlimit', '--fsize=50000']],
    ]) {
      const { code, stderr } = await tilewright(['backup', ...args], { cwd, prefix });
      assert.equal(code, 1);
      assert.match(stderr, message);
      assert.deepEqual(readdirSync(folder), ['taken']);
    }
    assert.equal(readFileSync(taken, 'utf8'), 'precious');
  });
});

// Databases of released formats, frozen by tests/fixtures/freeze.js, must open and read as they did.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { sql } from './support/database.js';
import { root, scratch, serverFor, tilewright } from './support/server.js';

const folder = join(root, 'tests/fixtures');

/** A later release may add fields, but must keep these. */
function assertKeeps(now, then, place) {
  if (then === null || typeof then !== 'object') return assert.equal(now, then, place);
  if (Array.isArray(then)) assert.equal(now?.length, then.length, place);
  for (const [key, value] of Object.entries(then)) assertKeeps(now?.[key], value, `${place} ${key}`);
}

async function addAdmin(db) {
  const { code, stdout, stderr } = await tilewright(['token', 'create', 'new', '--role', 'admin', '--db', db]);
  assert.equal(code, 0, stderr);
  return stdout.trim();
}

for (const format of readdirSync(folder).flatMap((name) => /^.*(?=\.db\.gz$)/.exec(name) ?? [])) {
  test(`a database of ${format} keeps every kind of row, takes new ones, and ends with today's schema`, async (t) => {
    const [db, fresh] = ['old.db', 'fresh.db'].map((name) => join(scratch(), name));
    writeFileSync(db, gunzipSync(readFileSync(join(folder, `${format}.db.gz`))));
    const token = await addAdmin(db);
    await addAdmin(fresh);
    const schemaOf = (path) => sql(path, 'SELECT sql FROM sqlite_schema ORDER BY name');
    assert.deepEqual(schemaOf(db), schemaOf(fresh), 'a released migration was edited; add a new one instead');

    const server = await serverFor(t, { db, token });
    const replies = JSON.parse(readFileSync(join(folder, `${format}.json`), 'utf8'));
    for (const [path, reply] of Object.entries(replies)) assertKeeps(await server.get(path), reply, path);
    const { tokens } = await server.get('/tokens');
    assert.deepEqual(
      tokens.filter((entry) => entry.revoked_at).map((entry) => entry.name),
      ['test-tuner'],
    );

    const { workload, platform, config } = replies['/results'].results.find((result) => result.key === 'first');
    const results = ['first', 'second'].map((key) => ({ workload, platform, config, key, time_us: 1 }));
    assert.equal((await server.post('/results', { results })).stored, 1);
  });
}

// Database files as another program sees them, and made-up results to fill them with.
import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { subjectOf } from './fixtures.js';

const RUN_SQL = `import json, sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
print(json.dumps([db.execute(statement).fetchall() for statement in sys.argv[2:]][-1]))
db.close()`;

/** Runs the statements on one connection, and gives the rows of the last. */
export const sql = (path, ...statements) => JSON.parse(execFileSync('python3', ['-c', RUN_SQL, path, ...statements]));

const DUMP = `import hashlib, json, sqlite3, sys
db = sqlite3.connect(sys.argv[1])
one = lambda statement: db.execute(statement).fetchone()[0]
digest = lambda table: hashlib.sha256(repr(db.execute(f"SELECT * FROM {table}").fetchall()).encode()).hexdigest()
print(json.dumps({"format": one("PRAGMA user_version"), "check": one("PRAGMA integrity_check"),
                  "orphans": one("SELECT count(*) FROM pragma_foreign_key_check"), **{t: digest(t) for t in sys.argv[2:]}}))`;

/** Its format, its soundness and a digest of each of the tables. */
export const dumpOf = (path, tables) => JSON.parse(execFileSync('python3', ['-c', DUMP, path, ...tables]));

export const sizeOf = (path) => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

/** A custom workload on an external platform, with ways to add many results to it and to count them. */
export async function benchOf(client, name = 'made-up') {
  await client.post('/platforms', { name: 'TestBench' });
  const subject = await subjectOf(client, { name }, 'TestBench');
  const row = (index) => ({ config: { block: index % 50 }, time_us: 1 + (index % 997) });
  const rows = (count) => Array.from({ length: count }, (_, index) => row(index));
  return {
    ...subject,
    /** A body for POST /results. Its keys are "TAG 0", "TAG 1" and so on. */
    batch: (tag, count) => ({
      results: rows(count).map((result, index) => ({ ...subject.names, ...result, key: `${tag} ${index}` })),
    }),
    importPath: `/imports?platform=TestBench&workload=${subject.id}`,
    csv: (count) => ['block,time_us', ...rows(count).map((r) => `${r.config.block},${r.time_us}`)].join('\n'),
    count: async () => (await subject.results('limit=1')).total,
  };
}

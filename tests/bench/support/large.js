// A large database of made-up times, filled through the API and kept in the temporary folder for the next run.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PLATFORM, cube, matmul, seededRandom, tensor } from '../../api/support/fixtures.js';
import { harness, timed } from './measure.js';

const { Server, root } = harness;
const WORKLOADS = 10_000;
const BUSIEST_RESULTS = 100_000;
const random = seededRandom(1);
const range = (count) => Array.from({ length: count }, (_, index) => index);

/** Its log goes to a file, so that reading it does not slow the process that keeps time. */
export const startQuietly = (db) => new Server().start({ db, prefix: ['sh', '-c', 'exec "$0" "$@" 2>server.log'] });

/** `count` results for each workload, over 50 tiles; one in 50 is a failure. With a tag, each has a key. */
export function resultBatch(workloads, count, tag) {
  const result = (workload, index) => ({
    workload,
    platform: PLATFORM,
    config: cube(16 * (1 + (index % 5)), 16 * (1 + (Math.floor(index / 5) % 10))),
    key: tag && `${tag}-${index}`,
    ...(random() < 0.02 ? { status: 'timeout' } : { time_us: Math.round(20_000 + 80_000 * random()) / 1000 }),
  });
  return { results: workloads.flatMap((workload) => range(count).map((index) => result(workload, index))) };
}

/** Layers of a MatMul and a Relu, in 100 widths, with a symbolic "batch". */
export function deepGraph(layers) {
  const width = (layer) => 256 + 16 * (layer % 100);
  return {
    name: `${layers} layers`,
    inputs: [
      { name: 'x0', ...tensor(['batch', width(0)]) },
      ...range(layers).map((i) => ({ name: `w${i}`, ...tensor([width(i), width(i + 1)]) })),
    ],
    nodes: range(layers).flatMap((i) => [
      { op: 'MatMul', inputs: [`x${i}`, `w${i}`], outputs: [`h${i}`] },
      { op: 'Relu', inputs: [`h${i}`], outputs: [`x${i + 1}`] },
    ]),
    outputs: [`x${layers}`],
  };
}

/** The ids of `count` new things, made eight at a time. */
async function create(count, make) {
  const ids = [];
  let next = 0;
  async function worker() {
    for (let index; (index = next++) < count;) ids[index] = (await make(index))?.id;
  }
  await Promise.all(range(8).map(worker));
  return ids;
}

/** In rounds over all the workloads, so that a workload's rows lie apart, as they do after months of use. */
async function addResults(server, workloads, count) {
  const post = (body) => timed(server, 'POST', '/results', JSON.stringify(body));
  for (const round of range(Math.ceil(count / WORKLOADS / 100))) {
    await create(WORKLOADS / 10, (i) => post(resultBatch(workloads.slice(10 * i, 10 * i + 10), 100, `run${round}`)));
    console.error(`${round + 1} million results`);
  }
  await create(BUSIEST_RESULTS / 1000, (i) => post(resultBatch([workloads[0]], 1000, `busy${i}`)));
}

async function fill(server, resultCount) {
  const shape = (i) => matmul(256 + 16 * (i % 100), 1024, 256 + 16 * Math.floor(i / 100));
  const workloads = await create(WORKLOADS, (i) => server.post('/workloads', shape(i)));
  await addResults(server, workloads, resultCount);
  const subject = (i) => ({ workload: workloads[i], platform: PLATFORM });
  const proposals = await create(1000, (i) =>
    server.post('/proposals', { ...subject(i), config: cube(64, 64), reason: 'made up' }),
  );
  await create(500, (i) => server.post(`/proposals/${proposals[i]}/reviews`, { verdict: 'approve' }));
  const studies = await create(200, (i) => server.post('/studies', { ...subject(i + 1), budget: 1000 }));
  const { trials } = await server.post(`/studies/${studies[0]}/ask`, { count: 100 });
  const { id: graph } = await server.post('/graphs', deepGraph(24));
  const plans = await create(100, (i) => server.post('/plans', { graph, platform: PLATFORM, dims: { batch: i + 1 } }));
  const csv = `block,time_us\n${range(10_000)
    .map((i) => `${i},${i + 1}\n`)
    .join('')}`;
  const imported = await server.post(`/imports?platform=${PLATFORM}&workload=imported`, csv);
  return {
    workloads,
    busiest: workloads[0],
    proposals,
    studies,
    trial: trials[0].id,
    graph,
    plans,
    import: imported.id,
  };
}

/** Gives its path and the ids of what it holds. A change to the migrations makes a new one. */
export async function largeDatabase(resultCount) {
  const schema = createHash('sha256');
  for (const name of readdirSync(join(root, 'migrations'))) schema.update(readFileSync(join(root, 'migrations', name)));
  const path = join(tmpdir(), `tilewright-scale-${resultCount}-${schema.digest('hex').slice(0, 8)}.db`);
  if (!existsSync(`${path}.json`)) {
    for (const suffix of ['', '-wal', '-shm']) rmSync(path + suffix, { force: true });
    const server = await startQuietly(path);
    const ids = await fill(server, resultCount);
    await server.stop();
    writeFileSync(`${path}.json`, JSON.stringify(ids));
  }
  return { path, ids: JSON.parse(readFileSync(`${path}.json`, 'utf8')) };
}

// Short requests beside long work: an import of a million rows, and large plans whose clients then leave.
// Usage: node tests/bench/contention.js [CONFIGS]    The import's rows are spread over so many configs.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { PLATFORM } from '../api/support/fixtures.js';
import { cpuSeconds, harness, memoryMb, percentile, timed } from './support/measure.js';
import { deepGraph, startQuietly } from './support/large.js';

const ROWS = 1e6;
const PAUSE_MS = 10;
const configs = Number(process.argv[2] ?? 500);
const server = await startQuietly(join(harness.scratch(), 'contention.db'));
const post = (path, body) => timed(server, 'POST', path, Buffer.isBuffer(body) ? body : JSON.stringify(body));

/** Sends on a schedule, answered or not, so that a stall counts for as long as it lasts. */
async function beside(work, send) {
  const replies = [];
  const timer = setInterval(() => replies.push(send()), PAUSE_MS);
  const start = performance.now();
  await work().finally(() => clearInterval(timer));
  const seconds = Math.round(performance.now() - start) / 1000;
  const times = (await Promise.all(replies)).map(({ ms }) => Math.round(ms));
  const [median, p99, most] = [0.5, 0.99, 1].map((share) => percentile(times, share));
  return { seconds, requests: times.length, median_ms: median, p99_ms: p99, most_ms: most };
}

const { id: workload } = await server.post('/workloads', { name: 'imported' });
const lines = Array.from({ length: ROWS }, (_, i) => `${i % configs},${1 + ((i * 7919) % ROWS) / 1e4}\n`);
const csv = Buffer.from(`block,time_us\n${lines.join('')}`);
const results = await beside(
  () => post(`/imports?platform=${PLATFORM}&workload=${workload}`, csv),
  () => post('/results', { workload, platform: PLATFORM, config: { block: 0 }, time_us: 50 }),
);
console.log('Single results during the import:', { ...results, peak_mb: memoryMb(server, 'VmHWM') });

/** Each Pad adds a row, so no two kernels are alike. */
const nodes = Array.from({ length: 40_000 }, (_, i) => ({
  ...(i % 2 ? { op: 'Softmax' } : { op: 'Pad', attrs: { pads: [0, 0, 1, 0] } }),
  inputs: [`t${i}`],
  outputs: [`t${i + 1}`],
}));
const inputs = [{ name: 't0', shape: [512, 512], dtype: 'float16' }];
const { id: graph } = await server.post('/graphs', { inputs, nodes, outputs: [`t${nodes.length}`] });
const clients = new AbortController();
const plan = { method: 'POST', body: JSON.stringify({ graph, platform: PLATFORM }), signal: clients.signal };
for (let i = 0; i < 4; i++) fetch(`${server.url}/api/v1/plans`, plan).catch(() => {});
const small = { graph: deepGraph(1), platform: PLATFORM, dims: { batch: 8 } };
console.log(
  'Small plans beside four large ones:',
  await beside(
    () => sleep(2000),
    () => post('/plans', small),
  ),
);
clients.abort();
const before = await cpuSeconds(server);
await sleep(2000);
console.log('Milliseconds of CPU after their clients left:', Math.round(1000 * ((await cpuSeconds(server)) - before)));
await server.stop();

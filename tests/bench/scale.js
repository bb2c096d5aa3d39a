// Every endpoint and subcommand on a large database: alone, and beside ingest, an import and a large plan.
// Usage: node tests/bench/scale.js [MILLIONS_OF_RESULTS] [PATTERN]    PATTERN picks requests by name.
// The first run fills a database in the temporary folder with made-up times. Each run works on a copy of it.
import { once } from 'node:events';
import { copyFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PLATFORM, cube, matmul, matmulGraph } from '../api/support/fixtures.js';
import { cpuSeconds, harness, memoryMb, percentile, timed } from './support/measure.js';
import { deepGraph, largeDatabase, resultBatch, startQuietly } from './support/large.js';

const { launch, root, scratch } = harness;
const SAMPLES = 200;
const SECONDS_EACH = 2;
const millions = Number(process.argv[2] ?? 1);
const pattern = new RegExp(process.argv[3] ?? '');

const { path, ids } = await largeDatabase(millions * 1e6);
const db = join(scratch(), 'scale.db');
copyFileSync(path, db);
const server = await startQuietly(db);

let turn = 0;
/** A different item each time, so that no cache flatters the figures. */
const any = (items) => items[(++turn * 7919) % items.length];
const on = `platform=${PLATFORM}`;
const subject = () => ({ workload: any(ids.workloads), platform: PLATFORM });

/** A GET's path, or a POST's path and body. */
const reads = {
  workloads: () => '/workloads',
  'workloads, searched': () => `/workloads?q=${any([16, 32, 48, 64])}`,
  'workloads, measured on': () => `/workloads?${on}`,
  workload: () => `/workloads/${any(ids.workloads)}`,
  options: () => `/workloads/${any(ids.workloads)}/options?${on}`,
  'options, measured only': () => `/workloads/${any(ids.workloads)}/options?${on}&predicted=0`,
  'options, busiest': () => `/workloads/${ids.busiest}/options?${on}`,
  history: () => `/workloads/${any(ids.workloads)}/history?${on}`,
  'history, busiest': () => `/workloads/${ids.busiest}/history?${on}`,
  results: () => '/results',
  'results of a platform': () => `/results?${on}`,
  'results of a workload': () => `/results?workload=${any(ids.workloads)}&${on}`,
  'results, busiest by status': () => `/results?workload=${ids.busiest}&${on}&status=timeout`,
  'results of an import': () => `/results?import=${ids.import}`,
  result: () => `/results/${1 + ((++turn * 7919) % 1e5)}`,
  imports: () => '/imports',
  proposals: () => '/proposals',
  'proposals, approved': () => '/proposals?state=approved',
  'proposal, with comparisons': () => `/proposals/${any(ids.proposals)}`,
  'proposal as Markdown': () => `/proposals/${any(ids.proposals)}/markdown`,
  studies: () => '/studies',
  study: () => `/studies/${any(ids.studies)}`,
  trials: () => `/studies/${any(ids.studies)}/trials`,
  trial: () => `/trials/${ids.trial}`,
  graphs: () => '/graphs',
  plans: () => '/plans',
  'plan summary': () => `/plans/${any(ids.plans)}?view=summary`,
  'plan status': () => `/plans/${any(ids.plans)}/status`,
  platforms: () => '/platforms',
  platform: () => `/platforms/${PLATFORM}`,
  tilers: () => '/tilers',
  tokens: () => '/tokens',
  session: () => '/session',
};
const work = {
  graph: () => `/graphs/${ids.graph}`,
  plan: () => `/plans/${any(ids.plans)}`,
  trace: () => `/plans/${any(ids.plans)}/trace`,
  accuracy: () => `/platforms/${PLATFORM}/accuracy`,
  'export of a workload': () => `/exports/results?workload=${any(ids.workloads)}`,
  'export as Python': () => `/exports/python?plan=${any(ids.plans)}`,
  'export of a lock': () => `/exports/lock?plan=${any(ids.plans)}`,
  'export for a tuner': () => `/exports/tuner-config?workload=${any(ids.workloads)}&${on}&line=1`,
  openapi: () => '/openapi.json',
  'post a result': () => ['/results', { ...subject(), config: cube(64, 64), time_us: 50 }],
  'post a workload': () => ['/workloads', matmul(++turn, 72, 72)],
  'post a graph': () => ['/graphs', matmulGraph(++turn, 72, 72)],
  'post a tiling': () => ['/tilings', { ...matmul(++turn, 4096, 4096), platform: PLATFORM }],
  'post a plan': () => ['/plans', { graph: ids.graph, platform: PLATFORM, dims: { batch: ++turn } }],
  'post a proposal': () => ['/proposals', { ...subject(), config: cube(32, 32), reason: 'benchmark' }],
  'post a comment': () => [`/proposals/${any(ids.proposals)}/reviews`, { verdict: 'comment', text: 'benchmark' }],
  'post a study': () => ['/studies', { ...subject(), budget: 10 }],
  ask: () => [`/studies/${any(ids.studies)}/ask`, {}],
};

const batch = Buffer.from(JSON.stringify(resultBatch(ids.workloads.slice(0, 10), 100)));
const csv = Buffer.from(
  `block,time_us\n${Array.from({ length: 1e5 }, (_, i) => `${i % 500},${1 + i / 1e3}\n`).join('')}`,
);
const { id: largeGraph } = await server.post('/graphs', deepGraph(5000));
const loads = {
  alone: null,
  ingest: () => timed(server, 'POST', '/results', batch),
  import: () => timed(server, 'POST', `/imports?${on}&workload=imported-${++turn}`, csv),
  plan() {
    const body = { graph: largeGraph, platform: PLATFORM, dims: { batch: ++turn } };
    return timed(server, 'POST', '/plans?view=summary', JSON.stringify(body));
  },
};

const round = (ms) => Number(ms.toFixed(1));

async function sample(request) {
  const times = [];
  for (const end = Date.now() + 1000 * SECONDS_EACH; times.length < SAMPLES && Date.now() < end;) {
    const [target, body] = [request()].flat();
    times.push((await timed(server, body ? 'POST' : 'GET', target, JSON.stringify(body))).ms);
  }
  return times;
}

async function timeRequests() {
  const table = {};
  const peakMb = {};
  for (const [phase, load] of Object.entries(loads)) {
    let isLoading = Boolean(load);
    const loading = (async () => {
      while (isLoading) await load();
    })();
    for (const [name, request] of Object.entries(load ? reads : { ...reads, ...work })) {
      if (!pattern.test(name)) continue;
      const before = await cpuSeconds(server);
      const times = await sample(request);
      const cpu = round((1000 * ((await cpuSeconds(server)) - before)) / times.length);
      table[name] ??= { samples: times.length, 'server CPU': cpu, 'median alone': round(percentile(times, 0.5)) };
      table[name][`p99 ${phase}`] = round(percentile(times, 0.99));
    }
    isLoading = false;
    await loading;
    peakMb[`after ${phase}`] = memoryMb(server, 'VmHWM');
  }
  console.log('Milliseconds to the last byte. With under 100 samples, p99 is the slowest.');
  console.table(table);
  console.log("The server's peak memory in MB:", peakMb);
}

async function timeCommands() {
  const file = join(scratch(), 'times.csv');
  writeFileSync(file, csv);
  const local = ['--db', db];
  const commands = {
    plan: ['plan', join(root, 'examples/graphs/matmul.json'), '--platform', PLATFORM],
    'import of 100,000 rows': ['import', file, '--platform', PLATFORM, '--workload', 'by-command', ...local],
    'export of a workload': ['export', 'csv', '--workload', any(ids.workloads), ...local],
    'export of all, streamed from the server': ['export', 'jsonl', '--server', server.url, '--output', '/dev/null'],
    'tune, 10 trials': ['tune', '--study', ids.studies[0], '--max-trials', '10', ...local, '--', 'echo', '50'],
    backup: ['backup', join(scratch(), 'copy.db'), ...local],
    token: ['token', 'list', ...local],
  };
  const seconds = {};
  for (const [name, args] of Object.entries(commands).filter(([name]) => pattern.test(`command ${name}`))) {
    const start = performance.now();
    const { code, stderr } = await launch(args).exited;
    if (code !== 0) throw new Error(`${name}: ${stderr}`);
    seconds[name] = Math.round(performance.now() - start) / 1000;
  }
  console.log('Commands beside the server, in seconds:', seconds);
  console.log("The server's peak memory in MB:", memoryMb(server, 'VmHWM'));
}

async function timeStart() {
  const start = performance.now();
  const { child, exited } = launch(['serve', '--db', db, '--listen', '127.0.0.1:0']);
  await once(child.stdout, 'data');
  console.log('Start-up in milliseconds:', round(performance.now() - start));
  child.kill();
  await exited;
}

const { total } = await server.get('/results?limit=1');
console.log({ results: total, workloads: ids.workloads.length, bytes_a_result: round(statSync(path).size / total) });
await timeRequests();
await timeCommands();
await server.stop();
await timeStart();

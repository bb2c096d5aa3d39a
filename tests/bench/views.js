// How soon each view is usable in Chromium from a cold load, with 100,000 results on one workload and a graph of 5,000 nodes.
// The times that it posts are made up, and stay in a database that it throws away.
import { readFileSync, readdirSync } from 'node:fs';
import { seededRandom, tensor } from '../api/support/fixtures.js';
import { launchChromium } from '../browser/support/chromium.js';
import { harness, percentile } from './support/measure.js';

const RESULTS = 100_000;
const NODES = 5000;
const RUNS = 3;
const PLATFORMS = ['Ascend910B1', 'Ascend950PR_9579'];
const [platform] = PLATFORMS;

/** Layers of MatMul, Add, Relu, Softmax and Mul, in fifty widths. */
function deepGraph() {
  const widthOf = (layer) => 256 + 16 * (layer % 50);
  const inputs = [{ name: 'x0', ...tensor([512, widthOf(0)]) }];
  const nodes = [];
  for (let layer = 0; nodes.length < NODES; layer++) {
    const node = (op, from, to) =>
      nodes.push({ name: `${op}${layer}`, op, inputs: from.map((name) => name + layer), outputs: [to] });
    inputs.push(
      { name: `w${layer}`, ...tensor([widthOf(layer), widthOf(layer + 1)]) },
      { name: `b${layer}`, ...tensor([widthOf(layer + 1)]) },
    );
    node('MatMul', ['x', 'w'], `p${layer}`);
    node('Add', ['p', 'b'], `s${layer}`);
    node('Relu', ['s'], `r${layer}`);
    node('Softmax', ['r'], `g${layer}`);
    node('Mul', ['r', 'g'], `x${layer + 1}`);
  }
  return { name: 'deep', inputs, nodes, outputs: nodes.at(-1).outputs };
}

async function fill(server) {
  const { id: graph } = await server.post('/graphs', deepGraph());
  const { id: workload } = await server.post('/workloads', {
    op: 'MatMul',
    inputs: [tensor([4096, 4096]), tensor([4096, 4096])],
  });
  const random = seededRandom(1);
  const size = (most) => 16 * Math.ceil(random() * most);
  const result = () => {
    const [m, k, n] = [size(12), size(8), size(10)];
    const config = { cube: { m: [m, m], k: [k, k * Math.ceil(random() * 4), k * Math.ceil(random() * 4)], n: [n, n] } };
    return { workload, platform, config, time_us: 400 + 1e6 / (m * n) + 20 * random() };
  };
  for (let sent = 0; sent < RESULTS; sent += 10_000)
    await server.post('/results', { results: Array.from({ length: 10_000 }, result) });
  const { config } = await server.post('/tilings', { workload, platform });
  const proposal = await server.post('/proposals', {
    workload,
    platform,
    config,
    reason: 'Predicted to be the fastest',
  });
  const study = await server.post('/studies', { workload, platform, budget: 100 });
  const plans = [];
  for (const name of PLATFORMS) plans.push(await server.post('/plans?view=summary', { graph, platform: name }));
  return {
    Home: '/',
    Plan: `/plans/${plans[0].id}`,
    'Compare a graph': `/compare?graph=${graph}`,
    'Compare a workload': `/compare?workload=${workload}`,
    Workloads: '/workloads',
    Workload: `/workloads/${workload}`,
    'Workload, heat map': `/workloads/${workload}?chart=heat`,
    'Workload, history': `/workloads/${workload}?chart=history`,
    'Check a tile': '/check',
    Study: `/studies/${study.id}`,
    Proposal: `/proposals/${proposal.id}`,
    Platforms: '/platforms',
  };
}

/** In the page, from its start: notes when nothing is loading and each chart in the window has been painted. */
function watch() {
  window.usable = new Promise((resolve, reject) => {
    const isPainted = (chart) => chart.querySelector('canvas') || chart.getBoundingClientRect().top > innerHeight;
    const observer = new MutationObserver(() => {
      const failure = document.querySelector('[role=alert]:not([hidden])');
      if (failure) reject(new Error(failure.textContent));
      if (!document.querySelector('main h1') || document.querySelector('[aria-busy]')) return;
      if (![...document.querySelectorAll('tw-chart')].every(isPainted)) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
    });
    observer.observe(document, { subtree: true, childList: true, attributes: true });
  });
}

/** Milliseconds of CPU that the server's threads have used. */
function serverCpuMs({ child }) {
  const tasks = `/proc/${child.pid}/task`;
  return readdirSync(tasks).reduce(
    (sum, task) => sum + parseInt(readFileSync(`${tasks}/${task}/schedstat`, 'utf8')) / 1e6,
    0,
  );
}

/** In a new profile, so that nothing is cached. CPU times are given too, as other work on the machine hardly moves them. */
async function coldLoad(browser, server, address) {
  // Tall enough to have every chart in sight.
  const page = await browser.newPage({ viewport: { width: 1366, height: 1600 } });
  await page.addInitScript(watch);
  await page.goto(`${server.url}/healthz`); // So that starting the browser's process is not counted.
  const tools = await page.context().newCDPSession(page);
  await tools.send('Performance.enable', { timeDomain: 'threadTicks' });
  const serverBefore = serverCpuMs(server);
  await page.goto(`${server.url}/#${address}`, { waitUntil: 'commit' });
  const wall = await page.evaluate(() => window.usable);
  const { metrics } = await tools.send('Performance.getMetrics');
  const pageCpu = 1000 * metrics.find(({ name }) => name === 'TaskDuration').value;
  await page.close();
  return { 'wall, ms': wall, 'page CPU': pageCpu, 'server CPU': serverCpuMs(server) - serverBefore };
}

async function timeView(browser, server, address) {
  const runs = [];
  while (runs.length < RUNS) runs.push(await coldLoad(browser, server, address));
  const median = (key) =>
    percentile(
      runs.map((run) => run[key]),
      0.5,
    );
  return Object.fromEntries(Object.keys(runs[0]).map((key) => [key, Math.round(median(key))]));
}

const server = await new harness.Server().start({ args: ['--quiet'] });
const browser = await launchChromium();
try {
  const table = {};
  for (const [view, address] of Object.entries(await fill(server)))
    table[view] = await timeView(browser, server, address);
  console.table(table);
} finally {
  await browser.close();
  await server.stop();
}

// Replays measured spaces through a real server's ask and tell, and prints the trials needed to come within 5% of the
// best time. The files and the figures are those of bench-replay, which calls the search directly.
// With --peers, it ranks itself among other tuners: a CSV with the columns space, tuner and trials_to_5pct.
import { readFileSync, rmSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { parseArgs } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { Server } from '../api/support/server.js';

const HISTORY_TRIALS = 100;
const LOW_CAP = 100;

/** @typedef {Record<string, number>} Config */
/** @typedef {{config: Config, time_us?: number, status?: string}} Result */
/** @typedef {{name: string, kernel: string, columns: string[], rows: number[][], times: Map<string, number>}} Space */

/**
 * @param {string} path
 * @returns {Space} A failed row has the time 0.
 */
function load(path) {
  const [header, ...lines] = gunzipSync(readFileSync(path)).toString().trim().split(/\r?\n/);
  const cells = lines.map((line) => line.split(',').map(Number));
  const rows = cells.map((row) => row.slice(0, -1));
  const name = basename(path, '.csv.gz');
  const times = new Map(rows.map((row, i) => [row.join(), 1000 * cells[i][row.length]]));
  return { name, kernel: name.split('-')[0], columns: header.split(',').slice(0, -1), rows, times };
}

/**
 * Runs one study on an empty database, so that it can learn from nothing but `history`.
 * @param {Space} space
 * @param {{seed: number, budget: number, goal: number, history?: [string, Result[]][]}} study
 * @returns {Promise<Result[]>} The trials up to the first with a time of at most `goal`.
 */
async function runStudy({ name, kernel, columns, rows, times }, { seed, budget, goal, history = [] }) {
  const server = await new Server().start();
  try {
    const { id: workload } = await server.post('/workloads', { name: kernel, space: { columns, rows } });
    for (const [platform, results] of history) {
      await server.post('/platforms', { name: platform });
      await server.post('/results', { results: results.map((result) => ({ workload, platform, ...result })) });
    }
    await server.post('/platforms', { name });
    const { id } = await server.post('/studies', { workload, platform: name, budget, seed });
    const results = [];
    while (results.length < budget) {
      const [trial] = (await server.post(`/studies/${id}/ask`, {})).trials;
      if (!trial) break;
      const time = times.get(columns.map((column) => trial.config[column]).join());
      const outcome = time ? { time_us: time } : { status: 'runtime_error' };
      await server.post('/results', { trial: trial.id, ...outcome });
      results.push({ config: trial.config, ...outcome });
      if (time && time <= goal) break;
    }
    return results;
  } finally {
    await server.stop();
    rmSync(dirname(server.db), { recursive: true });
  }
}

/** @param {number[]} values */
function median(values) {
  const sorted = [...values].sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** @param {number[]} values */
function geometricMean(values) {
  return Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length).toFixed(1);
}

/**
 * Every median is capped alike, because the strongest peer was not run past that.
 * @param {string} path
 * @param {string[]} names Of the spaces.
 * @param {number[]} ours
 */
function compareWithPeers(path, names, ours) {
  const [header, ...rows] = readFileSync(path, 'utf8')
    .trim()
    .split(/\r?\n/)
    .map((line) => line.split(','));
  const [space, tuner, score] = ['space', 'tuner', 'trials_to_5pct'].map((column) => header.indexOf(column));
  const peers = [...new Set(rows.map((row) => row[tuner]))].map((name) => {
    const find = (/** @type {string} */ wanted) => rows.find((row) => row[tuner] === name && row[space] === wanted);
    return { name, trials: names.map((wanted) => Math.min(Number(find(wanted)?.[score]), LOW_CAP)) };
  });
  if (peers.some(({ trials }) => trials.some(Number.isNaN))) throw new Error(`${path} lacks a space for some tuner`);
  peers.sort((a, b) => Number(geometricMean(a.trials)) - Number(geometricMean(b.trials)));
  const hindsight = names.map((_, index) => Math.min(...peers.map(({ trials }) => trials[index])));
  console.table(
    [{ name: 'the best peer of each space', trials: hindsight }, ...peers].map(({ name, trials }) => ({
      name,
      [`capped at ${LOW_CAP}`]: Number(geometricMean(trials)),
      'spaces that we win': ours.filter((value, index) => value < trials[index]).length,
      'that we lose': ours.filter((value, index) => value > trials[index]).length,
    })),
  );
  console.log(
    `Tilewright ${geometricMean(ours)}; the strongest peer, ${peers[0].name}, ${geometricMean(peers[0].trials)}`,
  );
}

const { values: options, positionals: paths } = parseArgs({
  options: {
    seeds: { type: 'string', short: 'n', default: '25' },
    'first-seed': { type: 'string', short: 's', default: '1' },
    cap: { type: 'string', short: 'c', default: '400' },
    peers: { type: 'string' },
    warm: { type: 'boolean', default: false },
  },
  allowPositionals: true,
});
if (paths.length === 0) {
  console.error(
    'usage: node tests/bench/replay.js [-n SEEDS] [-s FIRST_SEED] [-c CAP] [--warm] [--peers CSV] FILE.csv.gz...',
  );
  process.exit(2);
}

const spaces = paths.map(load);
/** @type {number[][]} */
const trials = spaces.map(() => []);
for (let i = 0; i < Number(options.seeds); i++) {
  const seed = Number(options['first-seed']) + i;
  /** @type {[string, Result[]][]} */
  const histories = [];
  for (const space of options.warm ? spaces : []) {
    const study = { seed: seed * spaces.length + histories.length, budget: HISTORY_TRIALS, goal: 0 };
    histories.push([space.name, await runStudy(space, study)]);
  }
  for (const [index, space] of spaces.entries()) {
    const best = [...space.times.values()].reduce((least, time) => Math.min(least, time || Infinity), Infinity);
    const history = histories.filter((_, other) => other !== index && spaces[other].kernel === space.kernel);
    const results = await runStudy(space, { seed, budget: Number(options.cap), goal: 1.05 * best, history });
    trials[index].push(results.length);
  }
}

const medians = trials.map(median);
for (const [index, { name }] of spaces.entries()) console.log(name.padEnd(24), medians[index].toFixed(1).padStart(8));
const capped = medians.map((value) => Math.min(value, LOW_CAP));
console.log(`geometric mean of medians ${geometricMean(medians)}, capped at ${LOW_CAP} ${geometricMean(capped)}`);
if (options.peers)
  compareWithPeers(
    options.peers,
    spaces.map(({ name }) => name),
    capped,
  );

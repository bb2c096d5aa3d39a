// Durable ask and tell rounds over HTTP, and the time of an ask late in a long study.
// Usage: node tests/bench/ask-tell.js [PYTHON]    PYTHON has optuna, to run the same rounds in its own process.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { harness, percentile } from './support/measure.js';

const { Server, root } = harness;
const python = process.argv[2];
const range = (count) => Array.from({ length: count }, (_, index) => index + 1);

/** The space and the objective that peer_throughput.py gives Optuna. */
const space = { parameters: Object.fromEntries(range(7).map((index) => [`p${index}`, range(8)])) };
const resultOf = ({ id, config }) => ({
  trial: id,
  time_us: Object.values(config).reduce((sum, value) => sum + value),
});

const server = await new Server().start({ prefix: ['sh', '-c', 'exec "$0" "$@" 2>server.log'] });

/** With none of the test client's checking. */
async function post(path, body) {
  const reply = await fetch(`${server.url}/api/v1${path}`, { method: 'POST', body: JSON.stringify(body) });
  if (!reply.ok) throw new Error(`${path}: ${await reply.text()}`);
  return reply.json();
}

/** User and system time, which /proc gives in hundredths of a second. A busy machine hardly changes it. */
function serverCpuMs() {
  const [user, system] = readFileSync(`/proc/${server.child.pid}/stat`, 'utf8').split(' ').slice(13, 15);
  return 10 * (Number(user) + Number(system));
}

/** Runs a new study on from `told` trials. */
async function run({ clients, rounds, told = 0 }) {
  const workload = { name: `${clients} ${rounds} ${told}`, space };
  const { id } = await post('/studies', { workload, platform: 'Ascend910B1', budget: 10_000 });
  const ask = async (count) => (await post(`/studies/${id}/ask`, { count })).trials;
  for (let done = 0; done < told; done += 100) await post('/results', { results: (await ask(100)).map(resultOf) });

  const askMs = [];
  const client = async () => {
    for (let round = 0; round < rounds; round++) {
      const asked = performance.now();
      const [trial] = await ask(1);
      askMs.push(performance.now() - asked);
      await post('/results', resultOf(trial));
    }
  };
  const [start, cpuBefore] = [performance.now(), serverCpuMs()];
  await Promise.all(range(clients).map(client));
  const rate = Math.round((1000 * askMs.length) / (performance.now() - start));
  const ms = (share) => Number(percentile(askMs, share).toFixed(1));
  return {
    clients,
    after_trials: told,
    rounds_per_s: rate,
    ask_median_ms: ms(0.5),
    ask_p99_ms: ms(0.99),
    server_cpu_ms_a_round: Number(((serverCpuMs() - cpuBefore) / askMs.length).toFixed(1)),
  };
}

console.table([
  await run({ clients: 1, rounds: 200 }),
  await run({ clients: 32, rounds: 50 }),
  await run({ clients: 1, rounds: 100, told: 2000 }),
]);
await server.stop();
if (python)
  console.log('Optuna:', JSON.parse(execFileSync(python, [join(root, 'tests/bench/peer_throughput.py'), 'optuna'])));

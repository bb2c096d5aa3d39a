// What the largest requests cost: each limit, and one more, on a new server capped at 2 GiB and a minute of CPU.
// Usage: node tests/bench/limits.js
import { heavyLimits, tryLimit } from '../api/support/limits.js';
import { cpuSeconds, harness, memoryMb } from './support/measure.js';

const table = {};
for (const row of heavyLimits) {
  const server = await new harness.Server().start({ prefix: ['prlimit', '--cpu=60', `--data=${2 ** 31}`] });
  await tryLimit(server, row);
  const cpu = await cpuSeconds(server);
  table[row[0]] = { limit: row[1], cpu_s: Number(cpu.toFixed(2)), peak_mb: memoryMb(server, 'VmHWM') };
  await server.stop();
}
const server = await new harness.Server().start();
const [, limit, request] = heavyLimits.find(([name]) => name === 'results in a batch');
const [path, body] = request(limit);
const text = JSON.stringify(body);
await Promise.all(Array.from({ length: 16 }, () => server.post(path, text)));
table['16 such batches at once'] = { limit, peak_mb: memoryMb(server, 'VmHWM') };
await server.stop();
console.table(table);

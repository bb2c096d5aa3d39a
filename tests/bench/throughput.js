// Start-up, idle memory and durable writes a second, beside the peers in the same run.
// Usage: node tests/bench/throughput.js [PYTHON]    PYTHON has mlflow; without it, only bare SQLite is compared.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { harness, memoryMb, percentile } from './support/measure.js';

const { Server, launch, root, scratch } = harness;
const SECONDS = 4;
const python = process.argv[2];

async function startUp() {
  const times = [];
  for (let run = 0; run < 11; run++) {
    const start = performance.now();
    const { child, exited } = launch(['serve', '--listen', '127.0.0.1:0']);
    await once(child.stdout, 'data');
    times.push(performance.now() - start);
    child.kill();
    await exited;
  }
  return Number(percentile(times, 0.5).toFixed(1));
}

/** Results a second, counted by the server. Each has a new time, and one of 200 tiles; logging stays on. */
async function resultsPerSecond(clients, batch) {
  const server = await new Server().start({ prefix: ['sh', '-c', 'exec "$0" "$@" 2>server.log'] });
  const tensor = { shape: [4096, 4096], dtype: 'float16' };
  const { id } = await server.post('/workloads', { op: 'MatMul', inputs: [tensor, tensor] });
  const script = join(scratch(), 'post.lua');
  writeFileSync(
    script,
    `local form = '{"workload":"${id}","platform":"Ascend910B1","time_us":%.3f,' ..
                  '"config":{"cube":{"m":[%d,%d],"k":[64,256,256],"n":[%d,%d]}}}'
     function request()
       local results = {}
       for i = 1, ${batch} do
         local m, n = 8 * math.random(20), 16 * math.random(10)
         results[i] = form:format(500 + 500 * math.random(), m, m, n, n)
       end
       local body = ${batch} == 1 and results[1] or '{"results":[' .. table.concat(results, ',') .. ']}'
       return wrk.format('POST', nil, {['Content-Type'] = 'application/json'}, body)
     end`,
  );
  const start = performance.now();
  execFileSync('wrk', ['-t1', `-c${clients}`, `-d${SECONDS}s`, '-s', script, `${server.url}/api/v1/results`]);
  const { total } = await server.get('/results?limit=1');
  const rate = Math.round((1000 * total) / (performance.now() - start));
  await server.stop();
  return rate;
}

const peer = (name) =>
  JSON.parse(execFileSync(python ?? 'python3', [join(root, 'tests/bench/peer_throughput.py'), name]));

const idle = await new Server().start();
await sleep(2500);
console.log({ idle_mb: memoryMb(idle, 'VmRSS'), start_on_new_database_ms: await startUp() });
await idle.stop();
console.table({
  tilewright: { single_per_s: await resultsPerSecond(16, 1), batch_per_s: await resultsPerSecond(2, 1000) },
  'bare SQLite': peer('sqlite'),
  ...(python && { MLflow: peer('mlflow') }),
});

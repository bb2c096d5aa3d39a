// Start-up, idle memory and durable writes a second, beside the peers in the same run.
// Usage: node tests/bench/throughput.js [PYTHON]    PYTHON has mlflow; without it, only bare SQLite is compared.
// wrk drives both servers, with the same connections and batches, and counts the replies that report success.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { harness, memoryMb, percentile } from './support/measure.js';

const { Server, launch, root, scratch, until } = harness;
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

/**
 * Results a second, singly and in batches. `result` is a Lua expression for one, from `m`, `n`, `time` and a `serial`;
 * `forms` gives the path and the body's format, for one result and for a list.
 */
function drive(url, result, forms) {
  const rate = (clients, batch, [path, form]) => {
    const script = join(scratch(), 'post.lua');
    writeFileSync(
      script,
      `local serial = ${batch} * 1e9
       function request()
         local results = {}
         for i = 1, ${batch} do
           local m, n, time = 8 * math.random(20), 16 * math.random(10), 500 + 500 * math.random()
           serial = serial + 1
           results[i] = ${result}
         end
         local body = ('${form}'):format(table.concat(results, '},{'))
         return wrk.format('POST', nil, {['Content-Type'] = 'application/json'}, body)
       end
       function done(summary)
         print(('rate %f'):format((summary.requests - summary.errors.status) * ${batch} * 1e6 / summary.duration))
       end`,
    );
    const flags = ['-t1', `-c${clients}`, `-d${SECONDS}s`, '--timeout', `${SECONDS}s`, '-s', script];
    return Math.round(Number(/^rate (.*)/m.exec(execFileSync('wrk', [...flags, url + path]))[1]));
  };
  return { single_per_s: rate(16, 1, forms.single), batch_per_s: rate(2, 1000, forms.batch) };
}

/** Each result has a new time, and one of 200 tiles; logging stays on. */
async function tilewright() {
  const server = await new Server().start({ prefix: ['sh', '-c', 'exec "$0" "$@" 2>server.log'] });
  const tensor = { shape: [4096, 4096], dtype: 'float16' };
  const { id } = await server.post('/workloads', { op: 'MatMul', inputs: [tensor, tensor] });
  const cube = '{"m":[%d,%d],"k":[64,256,256],"n":[%d,%d]}';
  const fields = `"workload":"${id}","platform":"Ascend910B1","time_us":%.3f,"config":{"cube":${cube}}`;
  const rates = drive(`${server.url}/api/v1`, `('${fields}'):format(time, m, m, n, n)`, {
    single: ['/results', '{%s}'],
    batch: ['/results', '{"results":[{%s}]}'],
  });
  await server.stop();
  return rates;
}

async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}

/** Each result is one metric of one run, on SQLite. */
async function mlflow() {
  const [cwd, port] = [scratch(), await freePort()];
  const flags = `--host 127.0.0.1 --port ${port} --workers 2 --backend-store-uri sqlite:///mlflow.db`;
  const quiet = { MLFLOW_DISABLE_TELEMETRY: 'true', DO_NOT_TRACK: 'true', MLFLOW_SERVER_ENABLE_JOB_EXECUTION: 'false' };
  const env = { ...process.env, ...quiet, PATH: `${dirname(python)}:${process.env.PATH}` };
  const server = spawn('mlflow', ['server', ...flags.split(' ')], { cwd, env, stdio: 'ignore', detached: true });
  try {
    const url = `http://127.0.0.1:${port}/api/2.0/mlflow/runs`;
    const creation = { method: 'POST', headers: { 'content-type': 'application/json' }, body: '{"experiment_id":"0"}' };
    const reply = await until(() => fetch(`${url}/create`, creation).catch(() => null), 'MLflow to start');
    const run = `"run_id":"${(await reply.json()).run.info.run_id}"`;
    await sleep(3000); // For its second worker.
    return drive(url, `('"key":"time_us","value":%.3f,"timestamp":1,"step":%.0f'):format(time, serial)`, {
      single: ['/log-metric', `{${run},%s}`],
      batch: ['/log-batch', `{${run},"metrics":[{%s}]}`],
    });
  } finally {
    process.kill(-server.pid, 'SIGKILL');
  }
}

const sqlite = () => JSON.parse(execFileSync('python3', [join(root, 'tests/bench/peer_throughput.py'), 'sqlite']));

const idle = await new Server().start();
await sleep(2500);
console.log({ idle_mb: memoryMb(idle, 'VmRSS'), start_on_new_database_ms: await startUp() });
await idle.stop();
console.table({ tilewright: await tilewright(), 'bare SQLite': sqlite(), ...(python && { MLflow: await mlflow() }) });

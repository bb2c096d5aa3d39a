// What the server's benchmarks share. They time the optimised build, and talk to loopback only.
import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { fileURLToPath } from 'node:url';

process.env.TILEWRIGHT_BINARY ??= fileURLToPath(new URL('../../../build/release/tilewright', import.meta.url));
export const harness = await import('../../api/support/server.js');

const agent = new Agent({ keepAlive: true });

/** One request, with none of the test client's checking. Gives the milliseconds to its last byte, and its size. */
export function timed(server, method, path, body) {
  return new Promise((resolve, reject) => {
    const start = performance.now();
    request(`${server.url}/api/v1${path}`, { method, agent }, (response) => {
      let bytes = 0;
      response.on('data', (chunk) => (bytes += chunk.length));
      response.on('end', () => {
        if (response.statusCode < 300) resolve({ ms: performance.now() - start, bytes });
        else reject(new Error(`${method} ${path} gave ${response.statusCode}`));
      });
    })
      .on('error', reject)
      .end(body);
  });
}

export function percentile(values, share) {
  return [...values].sort((a, b) => a - b)[Math.ceil(share * values.length) - 1];
}

/** Processor time of all its threads so far. */
export async function cpuSeconds(server) {
  return Number(/^process_cpu_seconds_total (.*)/m.exec(await server.get('~/metrics'))[1]);
}

/** `field` is VmRSS for now, or VmHWM for the peak. */
export function memoryMb(server, field) {
  const status = readFileSync(`/proc/${server.child.pid}/status`, 'utf8');
  return Math.round(Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)[1]) / 102.4) / 10;
}

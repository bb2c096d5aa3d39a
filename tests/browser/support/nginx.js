// A private nginx on loopback that shows a server under a sub-path.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { scratch, until } from '../../api/support/server.js';
import { findProgram } from './chromium.js';

export async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}

/** Runs until the test ends. */
export async function proxy(t, { port, path, upstream }) {
  const folder = scratch();
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${kind};`);
  writeFileSync(
    join(folder, 'nginx.conf'),
    `
    daemon off; master_process off; pid nginx.pid; error_log stderr;
    events {}
    http {
      access_log off; ${temporary.join(' ')}
      server { listen 127.0.0.1:${port}; location ${path} { proxy_pass ${upstream}/; } }
    }`,
  );
  const nginx = spawn(findProgram('nginx'), ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr'], { stdio: 'inherit' });
  const exited = once(nginx, 'exit');
  t.after(() => {
    nginx.kill();
    return exited;
  });
  await until(() => {
    if (nginx.exitCode !== null) throw new Error('nginx did not start');
    return fetch(`http://127.0.0.1:${port}${path}healthz`).then(
      (reply) => reply.ok,
      () => false,
    );
  });
}

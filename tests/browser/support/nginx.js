// A private nginx on loopback that shows a server under a sub-path.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { scratch, until } from '../../api/support/server.js';
import { LAB_HOST, findProgram } from './chromium.js';

export async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}

/** Gives nginx's settings for a new self-signed certificate. */
function certify(folder) {
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -days 1';
  execFileSync('openssl', [...request.split(' '), '-subj', `/CN=${LAB_HOST}`], { cwd: folder, stdio: 'pipe' });
  return 'ssl_certificate cert.pem; ssl_certificate_key key.pem;';
}

const isListening = (port) =>
  new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1', () => resolve(socket.end())).on('error', () => resolve(false));
  });

/** Runs until the test ends. */
export async function proxy(t, { port, path, upstream, isSecure = false }) {
  const folder = scratch();
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${kind};`);
  writeFileSync(
    join(folder, 'nginx.conf'),
    `
    daemon off; master_process off; pid nginx.pid; error_log stderr;
    events {}
    http {
      access_log off; ${temporary.join(' ')}
      server { listen 127.0.0.1:${port} ${isSecure ? `ssl; ${certify(folder)}` : ';'} location ${path} { proxy_pass ${upstream}/; } }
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
    return isListening(port);
  });
}

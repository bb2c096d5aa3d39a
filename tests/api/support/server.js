// The real server, on a free loopback port. Every reply is checked against the OpenAPI document.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, before } from 'node:test';
import { conformanceOf } from './conformance.js';
import { launch, scratch, until } from './process.js';

export { data, executable, launch, root, scratch, tilewright, until } from './process.js';

let conformance;

/** Calls one server as one user. Paths are under /api/v1 unless they start with "~". */
export class Client {
  constructor(url, token) {
    this.url = url;
    this.token = token;
  }

  as(token) {
    return new Client(this.url, token);
  }

  /** Gives `{status, headers, body}`. A string or Buffer is sent as it is, anything else as JSON. */
  async request(method, path, body, headers = {}) {
    const target = path.startsWith('~') ? path.slice(1) : `/api/v1${path}`;
    const isRaw = typeof body === 'string' || body instanceof Uint8Array;
    const authorization = this.token ? { authorization: `Bearer ${this.token}` } : {};
    const response = await fetch(this.url + target, {
      method,
      body: isRaw ? body : JSON.stringify(body),
      headers: { ...(isRaw ? {} : { 'content-type': 'application/json' }), ...authorization, ...headers },
    });
    const isJson = /^application\/(problem\+)?json$/.test(response.headers.get('content-type'));
    const reply = {
      status: response.status,
      headers: response.headers,
      body: await response[isJson ? 'json' : 'text'](),
    };
    if (!conformance) {
      const document = await fetch(`${this.url}/api/v1/openapi.json`, { headers: authorization });
      const description = await document.json();
      if (document.ok) conformance ??= conformanceOf(description);
    }
    conformance?.(method, target, reply);
    return reply;
  }

  /** Asserts the status, and gives the body. */
  async expect(status, method, path, body, headers) {
    const reply = await this.request(method, path, body, headers);
    const matches = status === 'success' ? reply.status < 300 : reply.status === status;
    assert.ok(
      matches,
      `${method} ${path} gave ${reply.status}, not ${status}: ${JSON.stringify(reply.body).slice(0, 900)}`,
    );
    return reply.body;
  }

  get(path) {
    return this.expect(200, 'GET', path);
  }

  /** Asserts success. */
  post(path, body, headers) {
    return this.expect('success', 'POST', path, body, headers);
  }
}

export class Server extends Client {
  /** Options: `db`, `args`, `port`, `token`, and those of `launch`. */
  async start({
    db = this.db ?? join(scratch(), 'test.db'),
    args = [],
    port = 0,
    token = this.token,
    ...options
  } = {}) {
    Object.assign(
      this,
      { db, token },
      launch(['serve', '--db', db, '--listen', `127.0.0.1:${port}`, ...args], options),
    );
    const started = until(
      () => this.output.stdout.includes('\n') || (this.child.exitCode ?? this.child.signalCode) !== null,
    );
    await Promise.race([started, this.exited]);
    this.url = /^listening on (\S+)\n/.exec(this.output.stdout)?.[1];
    assert.ok(this.url, `the server did not start: ${this.output.stderr}`);
    this.port = Number(new URL(this.url).port);
    return this;
  }

  /** Asserts a clean exit, with nothing leaked. */
  async stop() {
    if (!this.child.killed) this.child.kill('SIGTERM');
    const { code, signal, stderr } = await this.exited;
    assert.ok(code === 0 || signal === 'SIGKILL', `the server ended with ${code ?? signal}: ${stderr.slice(-2000)}`);
  }

  async kill() {
    this.child.kill('SIGKILL');
    await this.exited;
  }

  /** On the same database and port. */
  async restart(options) {
    await this.stop();
    return this.start({ port: this.port, ...options });
  }
}

/** A server for one test, stopped when that ends. */
export async function serverFor(t, options) {
  const server = await new Server().start(options);
  t.after(() => server.stop());
  return server;
}

/** A server for all the tests of the enclosing `describe`. */
export function sharedServer(options) {
  const server = new Server();
  before(() => server.start(options));
  after(() => server.stop());
  return server;
}

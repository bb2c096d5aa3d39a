import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { Validator } from '@seriousme/openapi-schema-validator';
import { root, sharedServer } from './support/server.js';

const operationsOf = (document) =>
  Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => [`${method.toUpperCase()} ${path}`, operation]),
  );

// That real replies conform to it is checked on every request of every test, by support/conformance.js.
describe('the OpenAPI document', () => {
  const server = sharedServer();

  test('is valid OpenAPI 3.1, and its references resolve', async () => {
    const validator = new Validator();
    assert.deepEqual(await validator.validate(await server.get('/openapi.json')), { valid: true });
    assert.equal(validator.version, '3.1');
    validator.resolveRefs();
  });

  test('says of every route what it does and answers', async () => {
    const gaps = [];
    for (const [route, operation] of operationsOf(await server.get('/openapi.json'))) {
      if (!operation.summary) gaps.push(`${route} has no summary`);
      for (const [status, response] of Object.entries(operation.responses)) {
        if (/^20[01]$/.test(status) && !response.content) gaps.push(`${route} has no reply for ${status}`);
      }
    }
    assert.deepEqual(gaps, []);
  });

  test('lists exactly the routes of the source', async () => {
    const folder = join(root, 'server/api');
    const rows = readdirSync(folder)
      .filter((name) => name.endsWith('.c'))
      .flatMap((name) => [...readFileSync(join(folder, name), 'utf8').matchAll(/\{TW_([A-Z]+), "(\/[^"]*)"/g)])
      .map(([, method, pattern]) => `${method} ${pattern}`);
    const listed = operationsOf(await server.get('/openapi.json')).map(([route]) => route.replace('/api/v1', ''));
    assert.deepEqual(listed.sort(), rows.sort());
  });
});

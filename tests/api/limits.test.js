import { describe, test } from 'node:test';
import { quickLimits, tryLimit } from './support/limits.js';
import { sharedServer } from './support/server.js';

describe('a limit is accepted and one more refused, within a cap on memory and processor time', () => {
  // A limit on address space would leave AddressSanitizer no room to start.
  const server = sharedServer({ prefix: ['prlimit', '--cpu=120'], env: { ASAN_OPTIONS: 'hard_rss_limit_mb=800' } });
  for (const row of quickLimits) test(row[0], () => tryLimit(server, row));
});

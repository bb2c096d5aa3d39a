import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { executable, scratch, tilewright } from './support/server.js';

test('the installed manual page has an entry for every flag of every command', async () => {
  const prefix = scratch();
  execFileSync('cmake', ['--install', dirname(executable), '--prefix', prefix]);
  const page = readFileSync(join(prefix, 'share/man/man1/tilewright.1'), 'utf8').replaceAll('\\-', '-');
  const sections = page.split('\n.SS ').slice(1);
  const matches = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);

  const commands = matches((await tilewright(['--help'])).stdout, /^ {2}(\w+(?: \w+)?)/gm);
  assert.ok(commands.includes('serve'));
  for (const [index, command] of commands.entries()) {
    const { stdout } = await tilewright([...command.split(' '), '--help']);
    assert.ok(sections[index].startsWith(`${command}\n`));
    assert.deepEqual(matches(sections[index], /^\.TP\n\\fB(--[\w-]+)/gm), matches(stdout, /^ {2}(--[\w-]+)/gm));
  }
});

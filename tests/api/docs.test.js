// The manual's commands run as written, against a server on a free port.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync, readFileSync, readdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { executable, root, scratch, serverFor } from './support/server.js';

/** Runs a page's shell blocks as one script, but for those that build. Gives what it printed. */
async function runPage(t, page) {
  const server = await serverFor(t, { args: ['--examples'] });
  const cwd = scratch();
  symlinkSync(join(root, 'examples'), join(cwd, 'examples'));
  symlinkSync(dirname(executable), join(cwd, 'build'));
  const blocks = [...readFileSync(join(root, page), 'utf8').matchAll(/^```sh\n([^]*?)^```/gm)].map((match) => match[1]);
  const script = blocks.filter((block) => !block.startsWith('scripts/')).join('');
  const local = script.replaceAll('http://127.0.0.1:8750', server.url);
  return (await promisify(execFile)('bash', ['-euo', 'pipefail', '-c', local], { cwd })).stdout;
}

test("the README's walk-through ranks the posted time first", async (t) => {
  const printed = await runPage(t, 'README.md');
  assert.match(printed, /"measured": null[^]*"stored":1[^]*\[96, 96\][^]*"median_us": 21.5/);
});

test('getting started ends with a lock file that is up to date', async (t) => {
  const printed = await runPage(t, 'docs/getting-started.md');
  assert.match(printed, /cube\.l0c-capacity[^]*"approved"\ntilewright.lock is up to date/);
});

test('every link in the manual leads somewhere', () => {
  const pages = readdirSync(join(root, 'docs')).filter((name) => name.endsWith('.md'));
  for (const page of ['README.md', 'README.zh-CN.md', 'CHANGELOG.md', ...pages.map((name) => `docs/${name}`)]) {
    const text = readFileSync(join(root, page), 'utf8').replace(/^```[^]*?^```|`[^`\n]*`/gm, '');
    for (const [, file, anchor] of text.matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)) {
      const target = file ? join(root, dirname(page), file) : join(root, page);
      assert.ok(existsSync(target), `${page} links to ${file}`);
      if (!anchor) continue;
      const headings = readFileSync(target, 'utf8').match(/(?<=^#+ ).*/gm);
      const anchors = headings.map((heading) =>
        heading
          .toLowerCase()
          .replace(/[^\w -]/g, '')
          .replaceAll(' ', '-'),
      );
      assert.ok(anchors.includes(anchor), `${page} links to ${file}#${anchor}`);
    }
  }
});

// A team's server: tokens, roles and review, behind nginx under a sub-path. Times here are made up.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { sql } from '../api/support/database.js';
import { cube, matmul, subjectOf } from '../api/support/fixtures.js';
import { scratch, serverFor, tilewright } from '../api/support/server.js';
import { across, assertAccessible, card, chartOf, clipboard, column, open, press, visit } from './support/browser.js';
import { LAB_HOST } from './support/chromium.js';
import { freePort, proxy } from './support/nginx.js';

async function signIn(page, token) {
  await page.getByLabel('Token').fill(token);
  await press(page, 'Sign in');
}

test('a tile is proposed, discussed and approved by people with different roles', async (t) => {
  const [db, port, path] = [join(scratch(), 'team.db'), await freePort(), '/tools/tw/'];
  const url = `http://${LAB_HOST}:${port}${path}`;
  const tokens = {};
  for (const [name, role] of Object.entries({
    author: 'reviewer',
    colleague: 'reviewer',
    guest: 'viewer',
    owner: 'admin',
  })) {
    tokens[name] = (await tilewright(['token', 'create', name, '--role', role, '--db', db])).stdout.trim();
  }
  const server = await serverFor(t, { db, token: tokens.owner, args: ['--public-url', url] });
  await proxy(t, { port, path, upstream: server.url });
  const { id, measure } = await subjectOf(server, matmul(1024, 1024, 1024));
  await measure(cube(128, 256), [20, 20.1, 20.2, 20.3, 20.4, 20.5]);
  await measure(null, [30, 31, 32]);

  // A deep link survives signing in.
  const page = await open(t, `${url}#/workloads/${id}`, { refusals: [401, 'sign-in had ended'] });
  assert.equal(await page.evaluate(() => isSecureContext), false);
  await signIn(page, 'not-a-token');
  assert.match(await page.getByRole('alert').textContent(), /token/);
  await assertAccessible(page);
  await signIn(page, tokens.author);
  await chartOf(page, 'The time of each option');
  assert.equal(await page.evaluate(() => document.cookie), '');
  await press(page, 'Copy the curl command');
  assert.deepEqual((await clipboard(page)).split(' \\\n  ').slice(0, 2), [
    `curl ${url}api/v1/results`,
    '-H "Authorization: Bearer $TILEWRIGHT_TOKEN"',
  ]);

  await press(page, 'Propose…', card(page, 'Selected option'));
  await page.getByLabel('Reason').fill('A third faster than the vendor');
  await press(page, 'Propose');
  const evidence = card(page, /^Evidence( at the decision)?$/);
  await evidence.waitFor();
  assert.deepEqual(await across(evidence, 'Median'), ['20.25 µs measured ', '31.00 µs measured ']);
  assert.match((await across(evidence, 'The proposal is'))[1], /^faster1\.53×/);
  assert.equal((await across(evidence, '95% interval'))[0], '20 µs to 20.5 µs');
  assert.ok(await page.getByRole('button', { name: 'Approve' }).isDisabled());
  await press(page, 'Copy as Markdown');
  assert.match(await clipboard(page), /A third faster than the vendor/);
  await assertAccessible(page);

  await press(page, 'Sign out');
  await signIn(page, tokens.guest);
  await page.getByText('Taking part needs the tuner role').waitFor();
  await visit(page, '#/');
  assert.ok(await page.getByRole('button', { name: 'Choose a model…' }).isDisabled());

  // A revoked token leads back to the sign-in form.
  await server.expect(204, 'DELETE', '/tokens/guest');
  await page.evaluate(() => (location.hash = '#/proposals'));
  await signIn(page, tokens.colleague);
  await page.getByRole('link', { name: /^#1 MatMul/ }).click();
  await page.getByLabel('Your comment').fill('Agreed');
  await press(page, 'Approve');
  await page.getByText('colleague approved').waitFor();

  // Later results flag the choice, and leave the evidence as it stood.
  await measure(cube(128, 128), [10, 10.1, 10.2]);
  await page.reload();
  await card(page, 'Evidence today').waitFor();
  assert.equal((await across(evidence, 'Median')).length, 2);
  assert.equal((await across(card(page, 'Evidence today'), 'Median')).length, 3);
  await visit(page, '#/proposals?state=approved');
  assert.deepEqual(await column(page, 'Proposals', 'State'), ['approvedfaster option']);
  await assertAccessible(page);
});

test('over HTTPS, a sign-in that ends costs nothing that was typed', async (t) => {
  const [db, port, path] = [join(scratch(), 'team.db'), await freePort(), '/tw/'];
  const url = `https://${LAB_HOST}:${port}${path}`;
  const token = (await tilewright(['token', 'create', 'owner', '--role', 'admin', '--db', db])).stdout.trim();
  const server = await serverFor(t, { db, token, args: ['--public-url', url] });
  await proxy(t, { port, path, upstream: server.url, isSecure: true });
  const { id, names } = await subjectOf(server, matmul(1024, 1024, 1024));
  await server.post('/proposals', { ...names, config: cube(128, 128), reason: 'A first try' });
  const expire = () => sql(db, 'UPDATE sessions SET expires_ms = 1');

  const page = await open(t, `${url}#/proposals/1`, { refusals: [401, 'sign-in had ended'], ignoreHTTPSErrors: true });
  await signIn(page, token);
  const [cookie] = await page.context().cookies();
  assert.deepEqual([cookie.secure, cookie.httpOnly, cookie.path], [true, true, `${path}api/v1`]);

  await page.getByLabel('Your comment').fill('再测一次');
  expire();
  await press(page, 'Comment');
  await signIn(page, token);
  assert.equal(await page.getByLabel('Your comment').inputValue(), '再测一次');
  await press(page, 'Comment');
  await page.getByText('owner commented').waitFor();
  assert.equal(await page.getByLabel('Your comment').inputValue(), '');

  // A dialog makes way for the form, and comes back.
  await visit(page, `#/workloads/${id}`);
  await press(page, 'Propose…', card(page, 'Selected option'));
  await page.getByLabel('Reason').fill('The model likes it');
  expire();
  await page.getByRole('button', { name: 'Propose', exact: true }).click();
  await page.getByLabel('Token').waitFor();
  assert.equal(await page.getByRole('dialog').count(), 0);
  await signIn(page, token);
  assert.doesNotMatch(await page.getByRole('dialog').textContent(), /Authorization/);
  await press(page, 'Propose');
  await card(page, 'Discussion').getByText('The model likes it').waitFor();

  expire();
  await press(page, 'Sign out');
  await page.getByLabel('Token').waitFor();
  assert.doesNotMatch(await page.locator('body').textContent(), /MatMul/);
});

// What the browser tests share with the benchmark of the views.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

/** The first of these programs on the PATH, or among the system's. */
export function findProgram(...names) {
  const folders = [...process.env.PATH.split(delimiter), '/usr/sbin'];
  const found = names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  if (!found) throw new Error(`${names[0]} is not installed; scripts/test installs it`);
  return found;
}

/** Loopback under a name that the browser does not trust as it trusts localhost. */
export const LAB_HOST = 'lab.test';

export const launchChromium = () =>
  chromium.launch({
    executablePath: findProgram('chromium', 'chromium-browser'),
    args: [`--host-resolver-rules=MAP ${LAB_HOST} 127.0.0.1`, '--no-proxy-server'],
  });

/** Waits until the view has a title and no part of it is loading. */
export const settled = (page) => page.locator('body:has(main :is(h1, [role=alert])):not(:has([aria-busy]))').waitFor();

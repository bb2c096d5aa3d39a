// One workload's options on the chosen platforms.
import { apiUrl, get } from '../lib/api.js';
import { keyOf, summaryOf } from '../lib/config.js';
import { h } from '../lib/dom.js';
import { environment, count } from '../lib/format.js';
import { href, param, params } from '../lib/route.js';
import { tuneButton } from '../ui/actions.js';
import { button, paramSelect, snippet } from '../ui/controls.js';
import { bestKnown, time } from '../ui/figures.js';
import { badge, card, heading, link, linkButton, marksOf, note, notice, status } from '../ui/layout.js';
import { loadList, resultCount } from '../ui/lists.js';
import { chosenPlatforms, loadPlatforms, platformPicker, usualPlatformsOf } from '../ui/platform-picker.js';
import { refreshView, region } from '../ui/region.js';

import { chartsCard } from './workload/charts.js';
import { measureCard, resultsCard } from './workload/results.js';
import { optionsCard, rowsOf, selectionCard } from './workload/options.js';

const NEWS_MS = 2000;

/** @param {Api.Options} list */
function leaderCard(list) {
  const best = list.options.find((option) => option.best);
  const approved = list.options.find((option) => option.approved);
  const choice =
    list.choice &&
    h(
      'span',
      link(
        href(`/proposals/${list.choice}`),
        best?.approved ? 'This is the approved choice' : 'Plans use another, approved config',
      ),
      approved && approved !== best && [' ', time(...bestKnown(approved))],
    );
  const vendor = list.vendor && h('span.muted', "Vendor's kernel ", time(list.vendor.median_us, 'measured'));
  if (!best)
    return card(
      list.platform,
      { tools: vendor },
      note(list.why_no_predictions ?? 'No config has been timed here yet.'),
    );
  const [us, basis] = bestKnown(best);
  const untried = list.options.find(
    (option) => !option.measured && !option.failures && (option.predicted_us ?? Infinity) < (us ?? 0),
  );
  return card(
    [`Best on ${list.platform} `, status(basis), marksOf(best)],
    { tools: [vendor, h('span.large', time(us, basis))] },
    snippet(`the best config on ${list.platform}`, best.python ?? summaryOf(best.config)),
    (choice || untried) &&
      h(
        'div.row.spread.small',
        choice,
        untried &&
          h(
            'span.muted',
            'Worth measuring next: ',
            link(
              href(`/workloads/${list.workload}`, {
                platform: params('platform'),
                env: param('env'),
                pick: keyOf(list.platform, untried.config),
              }),
              summaryOf(untried.config),
            ),
            ' ',
            time(untried.predicted_us, 'predicted'),
          ),
      ),
  );
}

/** What tells apart workloads of one title. A space can be huge, and its fields are the table's columns. @param {Api.Workload} workload */
function definitionCard({ definition }) {
  const lines = Object.entries(definition)
    .filter(([key, value]) => key !== 'space' && value !== null)
    .flatMap(([key, value]) => [value].flat().map((item) => `${key}: ${JSON.stringify(item)}`));
  return card('Definition', {}, h('pre', lines.join('\n')));
}

/** Times from different toolchains are never mixed. @param {Api.Options[]} lists */
function environmentMenu(lists) {
  const all = new Map(
    lists.flatMap((list) => list.environments).map(({ env }) => [JSON.stringify(env), environment(env)]),
  );
  if (all.size < 2 && !param('env')) return null;
  return paramSelect('Environment', 'env', [['', 'Newest on each platform'], ...all], param('env'));
}

/** @param {Api.Workload} workload @param {Api.Platform[]} platforms */
async function content(workload, platforms) {
  const { id } = workload;
  const chosen = chosenPlatforms(usualPlatformsOf(workload));
  /** @type {(Api.Options & {more: Node})[]} */
  const lists = await Promise.all(
    chosen.map((platform) => loadList(`/workloads/${id}/options`, 'options', { platform, env: param('env') })),
  );
  const rows = lists.flatMap(rowsOf);
  const results = resultCount(workload);
  const isPlanned = workload.kind === 'planned';
  return [
    heading(
      workload.title,
      [
        link(href('/workloads'), 'Workloads'),
        badge(workload.kind),
        count(results, 'result'),
        h('code', { title: id }, id.slice(0, 12)),
      ],
      [
        linkButton(
          href('/compare', { workload: id, platform: chosen.length > 1 ? chosen : null }),
          'Compare platforms',
        ),
        isPlanned && linkButton(href('/check', { workload: id, platform: chosen }), 'Check a tile'),
        results > 0 &&
          h(
            'a.button',
            { href: apiUrl('/exports/results', { workload: id, format: 'csv' }), download: 'results.csv' },
            'Export CSV',
          ),
        (isPlanned || workload.definition.space) && tuneButton({ workload: id }, chosen),
      ],
    ),
    h('div.row.spread', platformPicker(platforms, chosen), environmentMenu(lists)),
    h('div.columns', lists.map(leaderCard)),
    h(
      'div.with-side',
      h(
        'div.stack',
        optionsCard(rows, lists.find((list) => list.more)?.more),
        chartsCard(workload, lists, rows),
        region(['pick'], () => measureCard(workload, rows, chosen[0])),
        resultsCard(workload, lists),
        definitionCard(workload),
      ),
      region(['pick'], () => selectionCard(workload, rows)),
    ),
  ];
}

/** Shows a timing posted from a terminal by itself, but never moves a table under someone who is using it. @param {Api.Workload} workload */
function newsOf(workload) {
  let isFirstTurn = true;
  return region([], async (self) => {
    self.refreshIn(NEWS_MS);
    const latest = isFirstTurn ? workload : await get(`/workloads/${workload.id}`);
    isFirstTurn = false;
    if (resultCount(latest) === resultCount(workload)) return null;
    if (!document.hasFocus()) return void refreshView();
    return notice(h('div.row.spread', 'New results have arrived.', button('Show them', refreshView)));
  });
}

/** @param {string} id */
export async function render(id) {
  /** @type {[Api.Workload, Api.Platform[]]} */
  const [workload, platforms] = await Promise.all([get(`/workloads/${id}`), loadPlatforms()]);
  return [newsOf(workload), region(['platform', 'env', 'options.rows'], () => content(workload, platforms))];
}

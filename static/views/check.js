// Checks a tile on each chosen chip as it is typed.
import { ApiError, get, orRefusal, post } from '../lib/api.js';
import { editableText } from '../lib/config.js';
import { h } from '../lib/dom.js';
import { excess } from '../lib/format.js';
import { rich, t, words } from '../lib/messages.js';
import { href, param, params, setParams, workloadHref } from '../lib/route.js';
import { bound, button, field, paramSelect, select, snippet } from '../ui/controls.js';
import { time } from '../ui/figures.js';
import { badge, card, empty, findings, heading, link, note, notice, settingBadges, status } from '../ui/layout.js';
import { DTYPES, SHAPES_HINT, USUAL_INPUTS, inputsOf, jsonOrText } from '../ui/operator.js';
import { bufferRows, copyButtons, drawingRows, pipeRows } from '../ui/option-rows.js';
import { chosenPlatforms, loadPlatforms, plannable, platformPicker } from '../ui/platform-picker.js';
import { region } from '../ui/region.js';
import { backendMenu } from '../ui/setting.js';
import { matrix } from '../ui/table.js';

/** @typedef {import('../ui/tile-drawing.js').Drawn} Drawn */

const operator = () => (Object.hasOwn(USUAL_INPUTS, param('op')) ? param('op') : 'MatMul');

/** The operator that the form describes. The server says what is wrong with it. */
const describedOperator = (shapes = param('shapes'), dtype = param('dtype')) => ({
  op: operator(),
  inputs: inputsOf(shapes || USUAL_INPUTS[operator()], dtype || DTYPES[0]),
});

/** @param {Api.Check} check */
function nearestFix({ nearest, platform }) {
  if (!nearest) return note(t`No valid tile is near this one.`);
  const code = editableText(nearest);
  return h(
    'div.stack.tight',
    h(
      'div.row.spread',
      h('h3', t`Nearest valid tile`, ' ', time(nearest.predicted_us, 'predicted')),
      button(t`Use it`, () => setParams({ tile: code }), { class: 'small', 'data-key': `use-${platform}` }),
    ),
    snippet(t`the nearest valid tile on ${platform}`, code),
  );
}

/** @param {Drawn} workload @param {object} subject @param {string} platform @param {string} tile */
async function verdictCard(workload, subject, platform, tile) {
  const check = await orRefusal(
    post('/tilings/check', { ...subject, platform, backend: param('backend') || undefined, config: jsonOrText(tile) }),
  );
  if (check instanceof ApiError) return card(platform, { tools: badge(t`not checked`) }, notice(check.message, 'bad'));
  const best = check.valid && (await orRefusal(post('/tilings', { ...subject, platform, backend: check.backend })));
  const bestUs = best && !(best instanceof ApiError) && best.predicted_us;
  const standing =
    check.valid &&
    check.predicted_us &&
    bestUs &&
    h(
      'div.row.spread',
      h('span', time(check.predicted_us, 'predicted'), ' ', t`${words(check.bound ?? '')} bound`),
      h(
        'span.muted',
        check.predicted_us > bestUs
          ? rich`${excess(check.predicted_us, bestUs)} on the best, ${time(bestUs, 'predicted')}`
          : t`No tile is predicted to be faster`,
      ),
    );
  /** @type {import('../ui/table.js').MatrixRow<Api.Check>[]} */
  const rows = [
    check.valid && { label: t`Copy`, tall: true, cell: copyButtons },
    ...drawingRows(workload),
    ...bufferRows([check]),
    ...pipeRows([check]),
  ];
  return card(
    platform,
    {
      tools: h(
        'span',
        settingBadges({ backend: check.backend }),
        check.valid ? badge(t`valid`, 'good') : status('invalid'),
      ),
      flush: true,
    },
    h(
      'div.stack.padded',
      standing,
      findings(check.violations, 'bad'),
      findings(check.warnings),
      !check.valid && check.config && nearestFix(check),
    ),
    matrix({ name: t`The tile on ${platform}`, items: [check], rows }),
    !check.valid &&
      Object.values(check.buffers ?? {}).some(({ used }) => used > 0) &&
      note(t`As the rules count it, before any double buffering.`),
  );
}

/** @param {Api.Workload | null} stored @param {string} firstTile @param {Api.Platform[]} platforms */
async function verdicts(stored, firstTile, platforms) {
  const tile = param('tile') || firstTile;
  if (!tile.trim()) return card(t`Verdict`, {}, empty(t`Nothing to check`, t`Paste a tile into the editor.`));
  const subject = stored ? { workload: stored.id } : describedOperator();
  const workload = stored ?? draftWorkload(describedOperator());
  return h(
    'div.columns',
    await Promise.all(chosenPlatforms(platforms).map((platform) => verdictCard(workload, subject, platform, tile))),
  );
}

/** Enough of a workload to draw a tile over. @param {ReturnType<describedOperator>} described @returns {Drawn} */
function draftWorkload({ op, inputs }) {
  const [a = [], b = [], c = []] = inputs.map(({ shape }) => shape.map(Number));
  const isProduct = op === 'MatMul' && a.length > 1 && b.length > 1;
  const isAttention = op === 'Attention' && [a, b, c].every((shape) => shape.length === 4);
  return {
    kind: 'planned',
    definition: { inputs, nodes: [{ op, outputs: [] }] },
    matmul_bmkn: isProduct ? [1, ...a.slice(-2), ...b.slice(-1)] : undefined,
    attention: isAttention ? { queries: (a[1] / b[1]) * a[2], keys: b[2], value_size: c[3] } : undefined,
  };
}

function operatorForm() {
  const menu = select(Object.keys(USUAL_INPUTS), operator(), { 'data-key': 'op' });
  menu.addEventListener('change', () => setParams({ op: menu.value, shapes: null, tile: null }));
  const [shapes, follower] = bound(h('input'), 'shapes', USUAL_INPUTS[operator()]);
  return [
    h(
      'div.row',
      h('label.field.inline', h('span', t`Operator`), menu),
      region(['dtype'], () => paramSelect(t`Type`, 'dtype', DTYPES, param('dtype'))),
    ),
    field(t`Input shapes`, shapes),
    follower,
    note(SHAPES_HINT),
    note(rich`For any other kernel, open its ${link(href('/workloads'), t`workload`)} and choose Check a tile.`),
  ];
}

/** The model's best for the kernel as the form first has it. @param {Api.Workload | null} stored @param {string} platform */
async function firstTileOf(stored, platform) {
  const subject = stored ? { workload: stored.id } : describedOperator('', '');
  const best = await orRefusal(post('/tilings', { ...subject, platform, backend: param('backend') || undefined }));
  return best instanceof ApiError ? '' : editableText(best);
}

/** @param {Api.Platform[]} platforms */
async function content(platforms) {
  const stored = param('workload') ? await get(`/workloads/${encodeURIComponent(param('workload'))}`) : null;
  const firstTile = await firstTileOf(stored, chosenPlatforms(platforms)[0]);
  const [editor, follower] = bound(h('textarea.code', { rows: 8, spellcheck: 'false' }), 'tile', firstTile);
  return h(
    'div.with-side.leading',
    h(
      'div.stack',
      card(
        t`Tile`,
        { tools: region(['backend'], backendMenu) },
        field(t`As Python, PyPTO's printed form, or JSON`, editor),
        follower,
      ),
      card(
        t`Kernel`,
        { tools: stored && link(href('/check'), t`Describe another`) },
        stored
          ? link(workloadHref(stored.id, params('platform'), { backend: param('backend') }), stored.title)
          : operatorForm(),
      ),
    ),
    region(['tile', 'shapes', 'dtype', 'platform', 'backend'], () => verdicts(stored, firstTile, platforms)),
  );
}

export async function render() {
  const platforms = plannable(await loadPlatforms());
  return [
    heading(
      t`Check a tile`,
      t`Each broken rule, the buffers it fills, and the nearest fix. Nothing is stored.`,
      region(['platform'], () => platformPicker(platforms, chosenPlatforms(platforms))),
    ),
    region(['workload', 'op'], () => content(platforms)),
  ];
}

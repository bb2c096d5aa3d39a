// Checks a tile on each chosen chip as it is typed.
import { ApiError, get, orRefusal, post } from '../lib/api.js';

import { editableText } from '../lib/config.js';
import { h } from '../lib/dom.js';
import { excess } from '../lib/format.js';
import { href, param, setParams, workloadHref } from '../lib/route.js';
import { bound, button, field, paramSelect, snippet } from '../ui/controls.js';
import { time } from '../ui/figures.js';
import { card, empty, findings, heading, link, note, notice, status } from '../ui/layout.js';
import { bufferRows, copyButtons, drawingRows, pipeRows } from '../ui/option-rows.js';
import { chosenPlatforms, loadPlatforms, plannable, platformPicker } from '../ui/platform-picker.js';
import { region } from '../ui/region.js';
import { matrix } from '../ui/table.js';

/** What the form starts with, for each kind of operator that it can describe. */
const STARTS = {
  MatMul: { shapes: '4096x4096, 4096x4096', tile: 'pypto.set_cube_tile_shapes([128, 128], [64, 256], [256, 256])' },
  Add: { shapes: '4096x4096, 4096x4096', tile: 'pypto.set_vec_tile_shapes(16, 512)' },
  Softmax: { shapes: '4096x1024', tile: 'pypto.set_vec_tile_shapes(4, 1024)' },
  Transpose: { shapes: '4096x1024', tile: 'pypto.set_vec_tile_shapes(64, 128)' },
};
const DTYPES = ['float16', 'bfloat16', 'float32', 'int8', 'int32'];

const operator = () => /** @type {keyof STARTS} */ (Object.hasOwn(STARTS, param('op')) ? param('op') : 'MatMul');

/** The operator that the form describes. The server says what is wrong with it. */
function describedOperator() {
  const shapes = (param('shapes') || STARTS[operator()].shapes).split(/[,;]/).filter((text) => text.trim());
  const extent = (/** @type {string} */ text) => (/^\s*\d+\s*$/.test(text) ? Number(text) : text);
  return {
    op: operator(),
    inputs: shapes.map((text) => ({ shape: text.split(/[x×*]/i).map(extent), dtype: param('dtype') || DTYPES[0] })),
  };
}

/** JSON is sent as an object, and anything else as text for the server to read. @param {string} text */
function configOf(text) {
  try {
    return /^\s*\{\s*"/.test(text) ? JSON.parse(text) : text;
  } catch {
    return text;
  }
}

/** @param {Api.Check} check */
function nearestFix({ nearest, platform }) {
  if (!nearest) return note('No valid tile is near this one.');
  const code = editableText(nearest);
  return h(
    'div.stack.tight',
    h(
      'div.row.spread',
      h('h3', 'Nearest valid tile ', time(nearest.predicted_us, 'predicted')),
      button('Use it', () => setParams({ tile: code }), { class: 'small', 'data-key': `use-${platform}` }),
    ),
    snippet(`the nearest valid tile on ${platform}`, code),
  );
}

/** @param {Api.Workload} workload @param {object} subject @param {string} platform @param {string} tile */
async function verdictCard(workload, subject, platform, tile) {
  /** @type {[Api.Check | ApiError, Api.Option | ApiError]} */
  const [check, best] = await Promise.all([
    orRefusal(post('/tilings/check', { ...subject, platform, config: configOf(tile) })),
    orRefusal(post('/tilings', { ...subject, platform })),
  ]);
  if (check instanceof ApiError) return card(platform, { tools: status('not_checked') }, notice(check.message, 'bad'));
  const bestUs = best instanceof ApiError ? null : best.predicted_us;
  const standing =
    check.valid &&
    check.predicted_us &&
    bestUs &&
    h(
      'div.row.spread',
      h('span', time(check.predicted_us, 'predicted'), ` ${check.bound} bound`),
      h(
        'span.muted',
        check.predicted_us > bestUs
          ? [`${excess(check.predicted_us, bestUs)} on the best, `, time(bestUs, 'predicted')]
          : 'No tile is predicted to be faster',
      ),
    );
  const rows = [
    check.valid && { label: 'Copy', tall: true, cell: copyButtons },
    ...drawingRows(workload),
    ...bufferRows([check]),
    ...pipeRows([check]),
  ];
  return card(
    platform,
    { tools: status(check.valid ? 'valid' : 'invalid'), flush: true },
    h(
      'div.stack.padded',
      standing,
      findings(check.violations, 'bad'),
      findings(check.warnings),
      !check.valid && check.config && nearestFix(check),
    ),
    matrix({ name: `The tile on ${platform}`, items: [check], rows }),
    !check.valid &&
      Object.values(check.buffers ?? {}).some(({ used }) => used > 0) &&
      note('As the rules count it, before any double buffering.'),
  );
}

/** @param {Api.Workload | null} stored @param {string} firstTile */
async function verdicts(stored, firstTile) {
  const tile = param('tile') || firstTile;
  if (!tile.trim()) return card('Verdict', {}, empty('Nothing to check', 'Paste a tile on the left.'));
  const subject = stored ? { workload: stored.id } : describedOperator();
  const workload = stored ?? draftWorkload(describedOperator());
  return h(
    'div.columns',
    await Promise.all(chosenPlatforms().map((platform) => verdictCard(workload, subject, platform, tile))),
  );
}

/** Enough of a workload to draw a tile over. @param {ReturnType<describedOperator>} described */
function draftWorkload({ op, inputs }) {
  const [a, b] = inputs.map(({ shape }) => shape);
  const matmul_bmkn = op === 'MatMul' && a?.length > 1 && b?.length > 1 ? [1, ...a.slice(-2), b.at(-1)] : undefined;
  return /** @type {Api.Workload} */ ({ kind: 'planned', definition: { inputs }, matmul_bmkn });
}

function operatorForm() {
  const menu = paramSelect('Operator', 'op', Object.keys(STARTS), operator());
  menu.addEventListener('change', () => setParams({ shapes: null, tile: null }, { replace: true }));
  const [shapes, follower] = bound(h('input'), 'shapes', STARTS[operator()].shapes);
  return [
    h(
      'div.row',
      menu,
      region(['dtype'], () => paramSelect('Type', 'dtype', DTYPES, param('dtype'))),
    ),
    field('Input shapes', shapes),
    follower,
    note(['For any other kernel, open its ', link(href('/workloads'), 'workload'), ' and choose Check a tile.']),
  ];
}

/** @param {string} workload @returns {Promise<string>} */
const bestTileOf = (workload) =>
  get(`/workloads/${workload}/options`, { platform: chosenPlatforms()[0], limit: 1 }).then((list) =>
    list.options.length ? editableText(list.options[0]) : '',
  );

async function content() {
  /** @type {Api.Workload | null} */
  const stored = param('workload') ? await get(`/workloads/${param('workload')}`) : null;
  const firstTile = stored ? await bestTileOf(stored.id) : STARTS[operator()].tile;
  const [editor, follower] = bound(h('textarea.code', { rows: 6, spellcheck: 'false' }), 'tile', firstTile);
  return h(
    'div.with-side.leading',
    h(
      'div.stack',
      card('Tile', {}, field("As Python, PyPTO's printed form, or JSON", editor), follower),
      card(
        'Kernel',
        { tools: stored && link(href('/check'), 'Describe another') },
        stored ? link(workloadHref(stored.id), stored.title) : operatorForm(),
      ),
    ),
    region(['tile', 'shapes', 'dtype', 'platform'], () => verdicts(stored, firstTile)),
  );
}

export async function render() {
  const platforms = plannable(await loadPlatforms());
  return [
    heading(
      'Check a tile',
      'Each broken rule, the buffers it fills, and the nearest fix. Nothing is stored.',
      region(['platform'], () => platformPicker(platforms, chosenPlatforms())),
    ),
    region(['workload', 'op'], content),
  ];
}

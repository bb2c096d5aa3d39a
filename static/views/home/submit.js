// Takes a dropped file: a graph is stored and planned, and results are imported.
import { ApiError, orRefusal, post, upload } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { bytes, count } from '../../lib/format.js';
import { workloadHref } from '../../lib/route.js';
import { can, needs } from '../../lib/session.js';
import { countField } from '../../ui/actions.js';
import { button, dialog, field, form, select } from '../../ui/controls.js';
import { clipped, link, note, notice } from '../../ui/layout.js';
import { graphSize } from '../../ui/lists.js';
import { planForm } from '../../ui/plan-form.js';
import { loadPlatforms } from '../../ui/platform-picker.js';
import { messageOf, refreshView } from '../../ui/region.js';

/** @typedef {import('../../lib/dom.js').Child} Child */
/** @typedef {{file: File, platforms: Api.Platform[], show: (content: Child) => void, close: () => void}} Job */

const LISTED = 8;
const BINARY = 'application/octet-stream';

/** The media type of a graph, or null for a file of results, whose format the server tells. @param {File} file */
async function graphTypeOf(file) {
  if (/\.onnx$/i.test(file.name)) return BINARY;
  if (!/\.json$/i.test(file.name)) return null;
  return /"(nodes|architectures)"\s*:\s*\[|"model_type"\s*:/.test(await file.text()) ? 'application/json' : null;
}

/** @template T @param {Job} job @param {string} path @param {Record<string, string | undefined>} query @param {string} type @returns {Promise<T>} */
function send({ file, show }, path, query, type) {
  const bar = h('progress', { value: 0, 'aria-label': 'Upload' });
  show([h('p', `Sending ${bytes(file.size)}…`), bar]);
  return upload(path, query, file, type, (share) => (share < 1 ? (bar.value = share) : bar.removeAttribute('value')));
}

/** @param {Job} job @param {string} type */
async function submitGraph(job, type) {
  const hasNodes = type !== BINARY && (await job.file.text()).includes('"nodes"');
  /** @type {Api.Graph} */
  const graph = await send(
    job,
    '/graphs',
    { name: hasNodes ? undefined : job.file.name.replace(/\.(onnx|json)$/i, '') },
    type,
  );
  refreshView();
  const question = graph.dims.length
    ? 'Give its symbolic dimensions a size, and choose the chips.'
    : 'Choose the chips to plan it for.';
  job.show([
    h('p', `Stored ${graph.name}, ${graph.is_model ? 'as' : 'with'} ${graphSize(graph)}. ${question}`),
    planForm(graph, job.platforms, job.close),
  ]);
}

/** @type {Record<'platform' | 'workload' | 'order', (job: Job) => Child>} */
const QUESTIONS = {
  platform: ({ platforms }) => [
    field('Measured on', h('input', { name: 'platform', list: 'platform-names', required: true, autocomplete: 'off' })),
    h(
      'datalist',
      { id: 'platform-names' },
      platforms.map(({ name }) => h('option', { value: name })),
    ),
    h('label.row', h('input', { type: 'checkbox', name: 'external' }), 'Add it as an external platform, such as a GPU'),
  ],
  workload: () => {
    const sizes = h(
      'fieldset.row.fields',
      { 'aria-label': 'Matmul' },
      ['m', 'k', 'n'].map((name) => countField(name.toUpperCase(), name)),
      field('Type', select(['float16', 'bfloat16', 'float32', 'int8'], 'float16', { name: 'dtype' })),
      field(
        'B is stored',
        select(
          [
            ['0', 'K × N'],
            ['1', 'N × K'],
          ],
          '0',
          { name: 'transB' },
        ),
      ),
    );
    const input = h('input', { name: 'workload' });
    input.addEventListener('input', () => (sizes.disabled = input.value !== ''));
    return [sizes, field("Or a workload's id, or a name for a custom one", input)];
  },
  order: () =>
    field(
      "What each row's numbers are",
      h('input', { name: 'order', required: true, placeholder: 'mL0,mL1,kL0,kL1,nL0,nL1' }),
    ),
  encoding: () =>
    field(
      'Encoding',
      select(['GB18030', 'UTF-16', 'Big5', 'Shift_JIS', 'Windows-1252'], 'GB18030', { name: 'encoding' }),
    ),
  parameters: () =>
    field(
      'Columns that are parameters',
      h('input', { name: 'parameters', required: true, placeholder: 'block_m,block_n' }),
    ),
  decimal: () => field('Decimal mark', select(['point', 'comma'], 'point', { name: 'decimal' })),
};

/** @param {Api.Import} outcome */
const importReport = ({ format, rows, stored, duplicates, flagged, skipped, skipped_count, workloads }) => [
  notice(
    `Stored ${count(stored, 'result')} from ${count(rows, 'row')} (${format}).${duplicates ? ` ${count(duplicates, 'was', 'were')} already here.` : ''}`,
    stored ? 'good' : undefined,
  ),
  flagged > 0 && note(`${count(flagged, 'result has', 'results have')} a config that breaks a rule.`),
  h(
    'ul',
    workloads
      .slice(0, LISTED)
      .map(({ id, title, platform }) => h('li', link(workloadHref(id, platform), clipped(title, 500)))),
  ),
  skipped_count > 0 &&
    h(
      'details',
      h('summary', `${count(skipped_count, 'row')} skipped`),
      h(
        'ul.small',
        skipped.map(({ line, why }) => h('li', `Line ${line}: ${why}`)),
      ),
    ),
];

/** Asks for whatever the server finds missing, and sends the file again. @param {Job} job @param {Record<string, string>} answers @param {Api.Problem['needs']} [asked] */
async function importResults(job, answers, asked) {
  /** @type {Api.Import | ApiError} */
  const outcome = await orRefusal(send(job, '/imports', { ...answers, name: job.file.name }, BINARY));
  if (!(outcome instanceof ApiError))
    return job.show([importReport(outcome), h('div.row', button('Done', job.close, { class: 'primary' }))]);
  const missing = outcome.problem.needs ?? asked;
  if (!missing) throw outcome;
  const questions = h('div.stack', QUESTIONS[missing](job));
  // A second answer to a question replaces the first.
  const kept = Object.entries(answers).filter(([name]) => !questions.querySelector(`[name="${name}"]`));
  /** @param {Record<string, string>} values */
  async function answer({ external, ...values }) {
    if (external) await post('/platforms', { name: values.platform });
    await importResults(job, { ...Object.fromEntries(kept), ...values }, missing).catch((error) => fail(job, error));
  }
  job.show([
    notice(outcome.message, missing === asked ? 'bad' : undefined),
    form(answer, questions, h('div.row', h('button.primary', 'Import'), button('Cancel', job.close))),
  ]);
}

/** @param {Job} job @param {unknown} error */
const fail = ({ show, close }, error) =>
  show([h('div', { role: 'alert' }, notice(messageOf(error), 'bad')), h('div.row', button('Close', close))]);

/** @param {File | undefined} file */
function submit(file) {
  if (!file) return;
  dialog(file.name, (close) => {
    const stage = h('div.stack');
    /** @param {Child} content */
    const show = (content) => {
      fill(stage, content);
      stage.querySelector(/** @type {'input'} */ ('input, select, button'))?.focus();
    };
    /** @type {Job} */
    const job = { file, platforms: [], show, close };
    const run = async () => {
      job.platforms = await loadPlatforms();
      const type = await graphTypeOf(file);
      await (type ? submitGraph(job, type) : importResults(job, {}));
    };
    run().catch((error) => fail(job, error));
    return stage;
  });
}

/** A near miss would make the browser leave the page for the file, so the whole window takes the drop. @param {DragEvent} event */
function onDrag(event) {
  if (!document.querySelector('.drop') || !event.dataTransfer?.types.includes('Files')) return;
  event.preventDefault();
  document.body.classList.toggle('dragging', event.type === 'dragover');
  if (event.type === 'drop' && can('tuner')) submit(event.dataTransfer.files[0]);
}

export function dropZone() {
  for (const type of /** @type {const} */ (['dragover', 'dragleave', 'drop'])) addEventListener(type, onDrag);
  const input = h('input', { type: 'file', hidden: true });
  input.addEventListener('change', () => {
    submit(input.files?.[0]);
    input.value = '';
  });
  return h(
    'div.drop.row.spread',
    h(
      'div',
      h('strong', 'Drop a graph or a result file here'),
      h('div.muted', "An ONNX model, config.json or JSON graph to plan, or a profiler's or tuner's results to import"),
    ),
    button('Choose a file…', () => input.click(), { class: 'primary', ...needs('tuner') }),
    input,
  );
}

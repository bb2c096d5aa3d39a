// A PyPTO program: its source with each tile call's verdict, what tuning changed, and its timelines.
import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, times } from '../lib/format.js';
import { countParam, href, param, workloadHref } from '../lib/route.js';
import { segments } from '../ui/controls.js';
import { time } from '../ui/figures.js';
import { card, heading, link, note, notice, stats } from '../ui/layout.js';
import { region } from '../ui/region.js';
import { table } from '../ui/table.js';
import { sourceCards } from './program/source.js';
import { timelinesCard } from './program/timelines.js';

/** @param {Wire.ProgramOption} best */
const changesCard = (best) =>
  !!best?.changes.length &&
  card(
    'What the best config changes',
    { flush: true },
    table({
      name: 'Changes',
      key: 'changes',
      rows: best.changes,
      columns: [
        { label: 'Name', value: (change) => change.name },
        { label: 'Place', value: ({ file, line }) => `${file}:${line}` },
        { label: 'Becomes', cell: ({ python }) => h('code', python) },
      ],
    }),
  );

/** @param {Wire.ProgramLaunch} launch */
const launchName = ({ name, inputs: [first] }) => (first ? `${name} [${first.shape.join(', ')}]` : name);

/** @param {Wire.ProgramLaunch} launch */
const gaps = ({ violations, unmodelled }) => [
  violations.map(({ file, line, detail }) => notice(`${file}:${line}: ${detail}`, 'bad')),
  unmodelled.map(({ op, file, line }) => note(`The prediction leaves out pypto.${op} at ${file}:${line}.`)),
];

/** @param {string} id */
export const render = (id) =>
  region(['platform', 'simulated', 'env', 'script', 'launch'], async () => {
    const context = { simulated: param('simulated') || undefined, env: param('env') || undefined };
    const platform = param('platform');
    /** @type {Wire.Program} */
    const program = await get(`/programs/${id}`, { platform, script: param('script'), ...context });
    const { kernels, written, best, simulated } = program;
    const basis = simulated ? 'simulated' : 'measured';
    const index = Math.min(countParam('launch', 0), kernels.length - 1);
    const [writtenUs, bestUs] = [written?.measured?.median_us, best?.measured?.median_us];
    return [
      heading(
        program.title,
        [link(href('/workloads'), 'Workloads'), platform, link(workloadHref(id, platform, context), 'All options')],
        segments('Times', 'simulated', [
          ['false', 'Measured'],
          ['true', 'Simulated'],
        ]),
      ),
      stats([
        ['As written', time(writtenUs, basis)],
        ['Best', time(bestUs, basis), program.gain && writtenUs && `${times(writtenUs / bestUs)} as fast`],
        ['Predicted as written', time(program.predicted_us, 'predicted'), count(kernels.length, 'launch', 'launches')],
        ['Predicted with suggestions', time(program.suggested_us, 'predicted')],
      ]),
      changesCard(best),
      kernels.length > 1 &&
        segments(
          'Launch',
          'launch',
          kernels.map((launch, i) => [String(i), launchName(launch)]),
        ),
      gaps(kernels[index]),
      sourceCards(kernels[index], program.sources),
      timelinesCard(program, index, basis),
    ];
  });

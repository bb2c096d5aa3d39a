// One study, live.
import { get, post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, duration, environment, number, percent, words } from '../lib/format.js';
import { href, param, workloadHref } from '../lib/route.js';
import { needs, session } from '../lib/session.js';
import { countField, proposeButton, serverUrl, shellWord } from '../ui/actions.js';
import { progressChart } from '../ui/chart.js';
import { button, formDialog, segments, snippet } from '../ui/controls.js';
import { time } from '../ui/figures.js';
import { badge, card, clipped, empty, heading, link, note, stats, status, when } from '../ui/layout.js';
import { studyProgress, studyTitle } from '../ui/lists.js';
import { region } from '../ui/region.js';
import { configColumns, table } from '../ui/table.js';

const REFRESH_MS = { running: 1500, stopped: 5000, done: 15000 };

/** @param {Api.Study} study @param {() => void} refresh */
function controls({ id, state }, refresh) {
  /** @param {string} verb @param {object} [body] */
  const act = (verb, body) => post(`/studies/${id}/${verb}`, body).then(refresh);
  const extend = () =>
    formDialog('Extend the study', 'Extend', countField('Trials to add', 'by', 50), ({ by }) =>
      act('extend', { by: Number(by) }),
    );
  return [
    state === 'running' && button('Stop', () => act('stop'), { 'data-key': 'state', ...needs('tuner') }),
    state === 'stopped' &&
      button('Resume', () => act('resume'), { 'data-key': 'state', class: 'primary', ...needs('tuner') }),
    button('Extend…', extend, needs('tuner')),
  ];
}

/** @param {Api.StudyReport} study */
function workersCard({ id, state, workers }) {
  const command = `tilewright tune --server ${shellWord(serverUrl())} --study ${id} -- ./your-benchmark {config}`;
  const advice = `Run this on each machine with a device${session.access_control ? ', with TILEWRIGHT_TOKEN set' : ''}. The benchmark prints a line such as "time_us: 61.5".`;
  return card(
    'Workers',
    { flush: true },
    table({
      name: 'Workers',
      key: 'workers',
      rows: workers,
      pageSize: 8,
      columns: [
        { label: 'Name', value: (worker) => worker.name, cell: (worker) => clipped(worker.name ?? 'unnamed', 110) },
        { label: 'Busy', kind: 'numeric', value: (worker) => worker.leased },
        { label: 'Told', kind: 'numeric', value: (worker) => worker.told },
        { label: 'Failed', kind: 'numeric', value: (worker) => worker.failed },
        { label: 'Seen', value: (worker) => worker.last_seen_at, cell: (worker) => when(worker.last_seen_at) },
      ],
    }),
    state === 'running'
      ? h('div.stack.tight.padded', note(advice), snippet('the worker command', command))
      : workers.length === 0 && note('No worker joined.'),
  );
}

/** @param {Api.StudyReport} study */
const leadersCard = ({ leaders, shown_workload: workload, platform }) =>
  leaders.length > 0 &&
  card(
    'Leaders',
    { flush: true, tools: link(workloadHref(workload, platform), 'All options') },
    table({
      name: 'Leaders',
      key: 'leaders',
      rows: leaders,
      pageSize: 5,
      columns: [
        { label: 'Median', cell: ({ measured }) => time(measured.median_us, 'measured') },
        { label: 'Samples', kind: 'numeric', cell: ({ measured }) => number(measured.count) },
        leaders.some((leader) => leader.tied) && {
          label: 'Noise',
          cell: ({ tied }) => tied && badge('tied', undefined, 'Noise leaves open which is fastest'),
        },
        ...configColumns(leaders, { inFull: true }),
        { label: 'Review', cell: ({ config }) => proposeButton({ workload, platform, config }) },
      ],
    }),
  );

/** @param {Api.StudyReport} study */
const workloadsCard = ({ id, workloads }) =>
  workloads.length > 1 &&
  card(
    "The plan's workloads",
    { flush: true, tools: h('span.note', 'Choose one for its curve and leaders') },
    table({
      name: 'Workloads',
      key: 'workloads',
      rows: workloads,
      pageSize: 8,
      columns: [
        {
          label: 'Workload',
          value: (row) => row.title,
          cell: ({ workload, title }) => link(href(`/studies/${id}`, { workload }), clipped(title, 460)),
        },
        { label: 'Told', kind: 'numeric', value: (row) => row.told },
        {
          label: 'Best',
          kind: 'numeric',
          value: (row) => row.best?.measured.median_us,
          cell: (row) => time(row.best?.measured.median_us, 'measured'),
        },
        {
          label: 'Headroom',
          kind: 'numeric',
          value: (row) => row.headroom_us,
          cell: (row) => duration(row.headroom_us ?? 0),
        },
      ],
    }),
  );

/** @param {Api.Trial[]} trials */
const trialsCard = (trials) =>
  card(
    'Latest trials',
    {
      flush: true,
      tools: segments('Trials', 'trials', [
        ['all', 'All'],
        ['failed', 'Failed'],
        ['leased', 'Being measured'],
      ]),
    },
    table({
      name: 'Trials',
      key: 'trials',
      rows: trials,
      pageSize: 10,
      empty: note('None so far.'),
      columns: [
        {
          label: 'Outcome',
          value: (trial) => trial.result?.time_us,
          cell: ({ result, state, repeat }) => [
            result?.status === 'ok' ? time(result.time_us, 'measured') : status(result?.status ?? state),
            ' ',
            repeat && badge('repeat'),
          ],
        },
        ...configColumns(trials),
        { label: 'Worker', value: (trial) => trial.worker, cell: (trial) => clipped(trial.worker ?? '', 120) },
        {
          label: 'Finished',
          value: (trial) => trial.result?.created_at,
          cell: ({ result }) => result && when(result.created_at),
        },
      ],
    }),
  );

/** @param {Api.StudyReport} study */
function curveCard({ curve, workloads, shown_workload, told }) {
  const shown = workloads.length > 1 && workloads.find(({ workload }) => workload === shown_workload);
  return card(
    'Best so far',
    { tools: shown && h('span.muted', clipped(shown.title, 500)) },
    curve.some((point) => point.time_us)
      ? progressChart(
          curve.map((point) => ({ ...point, us: point.time_us })),
          250,
        )
      : empty(
          'No timings yet',
          told
            ? 'No trial of this workload has succeeded so far.'
            : 'Start a worker with the command on this page, and results appear here as they arrive.',
        ),
  );
}

/** @param {string} id */
export const render = (id) =>
  region(['workload', 'trials'], async (self) => {
    /** @type {[Api.StudyReport, Api.Page<'trials', Api.Trial>]} */
    const [study, { trials }] = await Promise.all([
      get(`/studies/${id}`, { workload: param('workload') }),
      get(`/studies/${id}/trials`, { state: param('trials') }),
    ]);
    self.refreshIn(REFRESH_MS[study.state]);
    const subject = study.plan
      ? link(href(`/plans/${study.plan}`), 'Its plan')
      : link(workloadHref(study.shown_workload, study.platform), 'Its workload');
    const failures = Object.entries(study.failures)
      .filter(([, amount]) => amount > 0)
      .map(([kind, amount]) => `${number(amount)} ${words(kind)}`);
    const [best] = study.leaders;
    return [
      heading(
        studyTitle(study),
        [
          link(href('/studies'), 'Studies'),
          status(study.state),
          study.platform,
          study.env && environment(study.env),
          subject,
          when(study.created_at),
        ],
        controls(study, () => self.refresh()),
      ),
      stats([
        [
          'Best',
          time(best?.measured.median_us, 'measured'),
          best && `median of ${count(best.measured.count, 'sample')}`,
        ],
        ['Trials told', number(study.told), studyProgress(study)],
        ['Being measured', number(study.open), `${count(study.workers.length, 'worker')} seen`],
        ['Failed', number(study.failed), failures.join(', ')],
        study.noise > 0 && ['Noise', percent(study.noise), 'typical, between samples'],
      ]),
      h('div.with-side', curveCard(study), workersCard(study)),
      workloadsCard(study),
      leadersCard(study),
      trialsCard(trials),
    ];
  });

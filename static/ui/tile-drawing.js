// A tile drawn to scale over the tensor that it cuts.
import { h, svg } from '../lib/dom.js';
import { count, number } from '../lib/format.js';
import { t } from '../lib/messages.js';

/** @typedef {[rows: number, columns: number]} Extent */
/** @typedef {{name: string, tensor: Extent, tile: Extent, inner?: Extent, stage?: string}} Cut */
/** @typedef {{op: string, outputs: Wire.Tensor[], attrs?: {group_sizes?: number[]}}} Node */
/** @typedef {NonNullable<Api.Workload['attention']>} Attention */
/** @typedef {Pick<Api.Workload, 'kind' | 'definition' | 'matmul_bmkn' | 'attention'>} Drawn */

const BOX = { width: 200, height: 96, least: 14 };
/** Cuts closer than this would only grey the tensor out. */
const LEAST_GAP = 2;

/** @param {number[]} shape @returns {Extent} */
const lastTwo = (shape) => [shape.at(-2) ?? 1, shape.at(-1) ?? 1];

/** @param {number[]} shape */
const sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);

/** @param {{m: number[], n: number[]}} cube */
const cubeTiles = ({ m, n }) =>
  /** @type {Pick<Cut, 'tile' | 'inner'>} */ ({ tile: [m[1], n[1]], inner: [m[0], n[0]] });

/** The blocks over one head's scores, then each stage over what it works on. @param {Attention} attention @param {Api.Config} config @returns {Cut[]} */
function attentionCuts({ queries, keys, value_size }, { blocks, stages = {} }) {
  const [q, kv] = [Math.min(blocks.q, queries), Math.min(blocks.kv, keys)];
  const whole = { name: t`the scores of the heads that share keys`, tensor: [queries, keys], tile: [q, kv] };
  const parts = Object.entries(stages).map(([stage, { cube, vec }]) => ({
    stage,
    ...(stage.endsWith('1')
      ? { name: t`a block of scores`, tensor: [q, kv] }
      : { name: t`a block of the result`, tensor: [q, value_size] }),
    ...(cube ? cubeTiles(cube) : { tile: lastTwo(vec?.shape ?? []) }),
  }));
  return /** @type {Cut[]} */ ([whole, ...parts]);
}

/** A product's output, and for one with groups or scales what those cut. @param {number[]} bmkn @param {Api.Config['cube']} cube @param {Node | undefined} lead @param {number[][]} inputs @returns {Cut[]} */
function matmulCuts([, m, k, n], cube, lead, inputs) {
  const output = { name: t`the output`, tensor: /** @type {Extent} */ ([m, n]), ...cubeTiles(cube) };
  /** @type {Cut} */
  const weights = {
    name: t`the weights`,
    tensor: [k, n],
    tile: [cube.k.at(-1), cube.n[1]],
    inner: [cube.k[0], cube.n[0]],
  };
  if (lead?.op === 'QuantMatMul') return [output, weights];
  if (lead?.op !== 'GroupedMatMul') return [output];
  const [[rows], [groups]] = inputs;
  const most = Math.max(...(lead.attrs?.group_sizes ?? [Math.ceil(rows / groups)]));
  return [{ ...output, name: t`the output of the largest of ${count(groups, 'group')}`, tensor: [most, n] }, weights];
}

/** @param {Drawn} workload @param {Api.Config} config @returns {Cut[]} */
function cutsOf({ definition, matmul_bmkn, attention }, config) {
  const { cube, vec, conv, blocks } = config;
  /** @type {{inputs?: Wire.Tensor[], outputs?: Wire.Tensor[], nodes?: Node[]}} */
  const { inputs = [], nodes, outputs: results = [] } = definition;
  const outputs = nodes?.flatMap((node) => node.outputs) ?? results;
  const shapes = [...inputs, ...outputs].map((tensor) => tensor.shape);
  if (blocks && attention) return attentionCuts(attention, config);
  if (cube && matmul_bmkn)
    return matmulCuts(
      matmul_bmkn,
      cube,
      nodes?.find(({ op }) => op.endsWith('MatMul')),
      shapes,
    );
  if (conv && outputs.length)
    return [{ name: t`the output`, tensor: lastTwo(outputs[0].shape), tile: [conv.l1.hout, conv.l1.wout] }];
  const [largest] = shapes.filter((shape) => shape?.length === vec?.shape.length).sort((a, b) => sizeOf(b) - sizeOf(a));
  if (!vec || !largest) return [];
  return [
    {
      name: largest.length > 2 ? t`the last two axes` : t`the tensor`,
      tensor: lastTwo(largest),
      tile: lastTwo(vec.shape),
    },
  ];
}

/** @param {number} step @param {number} length @param {(at: number) => string} line */
const cutLines = (step, length, line) =>
  step < LEAST_GAP ? '' : Array.from({ length: Math.ceil(length / step) - 1 }, (_, i) => line((i + 1) * step)).join('');

/** @param {Cut} cut */
function figure(cut) {
  const [rows, columns] = cut.tensor;
  const scale = Math.min(BOX.width / columns, BOX.height / rows);
  const [width, height] = [columns, rows].map((extent) => Math.max(extent * scale, BOX.least));
  /** @param {Extent} extent */
  const boxOf = ([down, across]) => ({
    width: Math.max(width * Math.min(across / columns, 1), 1.5),
    height: Math.max(height * Math.min(down / rows, 1), 1.5),
  });
  const tile = boxOf(cut.tile);
  const lines =
    cutLines(tile.width, width, (x) => `M${x} 0V${height}`) + cutLines(tile.height, height, (y) => `M0 ${y}H${width}`);
  const caption = t`${cut.tile.map(number).join('×')} over ${cut.name}, ${cut.tensor.map(number).join('×')}`;
  return h(
    'figure.stack.tight',
    svg(
      'svg.drawing',
      {
        role: 'img',
        'aria-label': caption,
        width: width + 2,
        height: height + 2,
        viewBox: `-1 -1 ${width + 2} ${height + 2}`,
      },
      svg('rect.tensor', { width, height }),
      svg('path.cuts', { d: lines }),
      svg('rect.tile', tile),
      cut.inner && svg('rect.inner', boxOf(cut.inner)),
    ),
    h('figcaption.note', cut.stage && [h('code', cut.stage), ' '], caption),
  );
}

/** @param {Drawn} workload @param {Api.Config | null} config */
export function tileDrawing(workload, config) {
  const cuts = workload.kind === 'planned' && config ? cutsOf(workload, config) : [];
  return cuts.length > 0 && h('div.drawings', cuts.map(figure));
}

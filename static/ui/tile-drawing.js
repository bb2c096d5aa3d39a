// A tile drawn to scale over the tensor that it cuts.
import { h, svg } from '../lib/dom.js';
import { number } from '../lib/format.js';

/** @typedef {[rows: number, columns: number]} Extent */
/** @typedef {{name: string, tensor: Extent, tile: Extent, inner?: Extent}} Cut */

const BOX = { width: 200, height: 96, least: 14 };
/** Cuts closer than this would only grey the tensor out. */
const LEAST_GAP = 2;

/** @param {number[]} shape @returns {Extent} */
const lastTwo = (shape) => [shape.at(-2) ?? 1, shape.at(-1) ?? 1];

/** @param {Api.Workload} workload @param {Api.Config} config @returns {Cut | undefined} */
function cutOf({ definition, matmul_bmkn }, { cube, vec, conv }) {
  const outputs = definition.nodes?.flatMap((node) => node.outputs) ?? definition.outputs ?? [];
  const shapes = [...(definition.inputs ?? []), ...outputs].map((tensor) => tensor.shape);
  if (cube && matmul_bmkn) {
    const [, m, , n] = matmul_bmkn;
    return { name: 'output', tensor: [m, n], tile: [cube.m[1], cube.n[1]], inner: [cube.m[0], cube.n[0]] };
  }
  if (conv && outputs.length)
    return { name: 'output', tensor: lastTwo(outputs[0].shape), tile: [conv.l1.hout, conv.l1.wout] };
  if (!vec) return undefined;
  const size = (/** @type {number[]} */ shape) => shape.reduce((a, b) => a * b, 1);
  const [largest] = shapes.filter((shape) => shape?.length === vec.shape.length).sort((a, b) => size(b) - size(a));
  return (
    largest && {
      name: largest.length > 2 ? 'last two axes' : 'tensor',
      tensor: lastTwo(largest),
      tile: lastTwo(vec.shape),
    }
  );
}

/** @param {number} step @param {number} length @param {(at: number) => string} line */
const cutLines = (step, length, line) =>
  step < LEAST_GAP ? '' : Array.from({ length: Math.ceil(length / step) - 1 }, (_, i) => line((i + 1) * step)).join('');

/** @param {Api.Workload} workload @param {Api.Config | null} config */
export function tileDrawing(workload, config) {
  const cut = workload.kind === 'planned' && config && cutOf(workload, config);
  if (!cut) return null;
  const [rows, columns] = cut.tensor;
  const scale = Math.min(BOX.width / columns, BOX.height / rows);
  const [width, height] = [columns, rows].map((extent) => Math.max(extent * scale, BOX.least));
  /** @param {Extent} extent */
  const sizeOf = ([down, across]) => ({
    width: Math.max(width * Math.min(across / columns, 1), 1.5),
    height: Math.max(height * Math.min(down / rows, 1), 1.5),
  });
  const tile = sizeOf(cut.tile);
  const lines =
    cutLines(tile.width, width, (x) => `M${x} 0V${height}`) + cutLines(tile.height, height, (y) => `M0 ${y}H${width}`);
  const caption = `${cut.tile.map(number).join('×')} over the ${cut.name}, ${cut.tensor.map(number).join('×')}`;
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
      cut.inner && svg('rect.inner', sizeOf(cut.inner)),
    ),
    h('figcaption.note', caption),
  );
}

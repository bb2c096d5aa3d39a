// ONNX files just inside each limit, and just past it.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { sharedServer } from './support/server.js';

const varint = (value) => (value < 128 ? [value] : [(value % 128) + 128, ...varint(Math.floor(value / 128))]);
const number = (tag, value) => Buffer.from([...varint(8 * tag), ...varint(value)]);

/** A protobuf field that holds text or a message. */
function field(tag, ...parts) {
  const body = Buffer.concat(parts.flat().map((part) => Buffer.from(part)));
  return Buffer.concat([Buffer.from([...varint(8 * tag + 2), ...varint(body.length)]), body]);
}

const value = (tag, name, rank = 1) =>
  field(tag, field(1, name), field(2, field(1, number(1, 1), field(2, Array(rank).fill(field(1, number(1, 2)))))));
const node = (op, input, output, ...more) => [field(1, input), field(2, output), field(4, op), ...more];
const relu = field(1, node('Relu', 'x', 'y'));
const opsets = (tag) => [field(tag, number(2, 18)), field(tag, field(1, 'own'), number(2, 1))];
const model = (nodes, { rank, functions = [] } = {}) =>
  Buffer.concat([
    number(1, 8),
    ...opsets(8),
    field(7, nodes, value(11, 'x', rank), value(12, 'y', rank)),
    ...functions,
  ]);

function nestedGraphs(depth) {
  let nodes = relu;
  for (let level = 0; level < depth; level++) {
    const body = field(5, field(1, 'body'), number(20, 5), field(6, nodes, value(12, 'y')));
    nodes = field(1, node('Block', 'x', 'y', field(7, 'own'), body));
  }
  return model(nodes);
}

function nestedCalls(depth) {
  const call = (level) => (level < depth ? node(`f${level}`, 'x', 'y', field(7, 'own')) : node('Relu', 'x', 'y'));
  const functions = Array.from({ length: depth }, (_, level) =>
    field(
      25,
      field(1, `f${level}`),
      field(4, 'x'),
      field(5, 'y'),
      field(7, call(level + 1)),
      opsets(9),
      field(10, 'own'),
    ),
  );
  return model(field(1, call(0)), { functions });
}

const named = (bytes) => model(field(1, node('Relu', 'x', 'y', field(3, 'n'.repeat(bytes)))));

describe('an ONNX file', () => {
  const server = sharedServer();
  const send = (file) => server.request('POST', '/graphs', file, { 'content-type': 'application/octet-stream' });

  for (const [what, limit, make] of [
    ['levels of subgraphs', 16, nestedGraphs],
    ['levels of calls', 64, nestedCalls],
    ['axes', 8, (rank) => model(relu, { rank })],
    ['bytes in a name', 1024, named],
  ]) {
    it(`may have ${limit} ${what}, and is told the limit past that`, async () => {
      const inside = await send(make(limit));
      assert.equal(inside.status, 201, inside.body.detail);
      const past = await send(make(limit + 1));
      assert.ok(past.status >= 400 && past.status < 500, `${past.status}`);
      assert.match(past.body.detail, new RegExp(`\\b${limit}\\b`));
    });
  }
});

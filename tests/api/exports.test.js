// What Tilewright writes for PyPTO: tiles with their warnings, tuner files, and whole kernels that `tune` runs.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { matmul, matmulGraph, tensor } from './support/fixtures.js';
import { V1, pythons } from './support/pypto.js';
import { scratch, sharedServer, tilewright } from './support/server.js';

const SMALL = matmul(96, 256, 384);
const LINE = 'pypto.set_cube_tile_shapes([32, 32], [64, 128], [48, 48])';

function fileWith(name, text) {
  const path = join(scratch(), name);
  writeFileSync(path, text);
  return path;
}

describe('exports for PyPTO', () => {
  const server = sharedServer();
  const run = (command, ...args) => tilewright([command, '--server', server.url, ...args]);
  const naming = (workload, platform = V1) => ['--workload', JSON.stringify(workload), '--platform', platform];
  const succeeded = ({ code, stdout, stderr }) => (assert.equal(code, 0, stderr), stdout);

  test('the table and the export show a loop, and the warning that explains it', async () => {
    const graph = [fileWith('graph.json', JSON.stringify(matmulGraph(16384, 8192, 16384))), '--platform', V1];
    for (const reply of [await tilewright(['plan', ...graph]), await run('export', 'python', ...graph)]) {
      assert.match(succeeded(reply), /pypto\.loop\(/);
      assert.match(reply.stdout, /cube\.tile-count/);
    }
  });

  test('tuner-config finds the one tile call of a script, and asks which of several', async () => {
    const { id } = await server.post('/workloads', SMALL);
    const exported = (text) =>
      run('export', 'tuner-config', '--workload', id, '--platform', V1, '--script', fileWith('k.py', text));
    assert.match(succeeded(await exported(`import pypto\n\n${LINE}\n`)), /"line": ?3\b/);
    const { code, stderr } = await exported(`${LINE}\ny = pypto.matmul(a, b, dtype)\n${LINE}\n`);
    assert.notEqual(code, 0);
    assert.match(stderr, /--line/);
  });

  test('a whole kernel is Python, holds the config asked for, and refuses an invalid one', async () => {
    const script = succeeded(await run('export', 'python', ...naming(SMALL), '--config', LINE));
    assert.match(script, /set_cube_tile_shapes\(\[32, 32\], \[64, 128\], \[48, 48\]\)[^]*pypto\.matmul\(/);
    execFileSync('python3', ['-c', 'import ast, sys; ast.parse(sys.stdin.read())'], { input: script });
    const { code, stderr } = await run('export', 'python', ...naming(SMALL), '--config', LINE.replaceAll('48', '40'));
    assert.notEqual(code, 0);
    assert.match(stderr, /cube\.n-align/);
  });

  test('tune gives each trial its own kernel, in a file that it then removes', async () => {
    const log = join(scratch(), 'log');
    const script = `echo "$1 $TILEWRIGHT_SIMULATED" >> ${log}; grep -F "$TILEWRIGHT_PYTHON" "$1" && echo time_us: 30`;
    const flags = [...naming(SMALL), '--budget', '3', '--simulate', '--json'];
    const study = JSON.parse(succeeded(await run('tune', ...flags, '--', 'sh', '-c', script, 'sh', '{kernel}')));
    assert.deepEqual([study.simulated, study.backend, study.told, study.failed], [true, 'pypto', 3, 0]);
    const [path, simulated] = readFileSync(log, 'utf8').split(/\s/);
    assert.deepEqual([existsSync(path), simulated], [false, '1']);
  });

  test('tune on a plan leaves out the kernels that PyPTO lacks', async () => {
    const graph = matmulGraph(64, 128, 256);
    graph.nodes.push({ op: 'AllReduce', inputs: graph.outputs, outputs: ['all'], attrs: { world_size: 4 } });
    const stored = await server.post('/graphs', { ...graph, outputs: ['all'] });
    const plan = await server.post('/plans', { graph: stored.id, platform: V1 });
    const flags = ['--plan', plan.id, '--budget', '2', '--json', '--', 'sh', '-c', 'echo time_us: 30', '{kernel}'];
    const reply = await run('tune', ...flags);
    assert.deepEqual([plan.group_count, JSON.parse(succeeded(reply)).workloads.length], [2, 1]);
    assert.match(reply.stderr, /left out/);
  });

  for (const [name, flags] of [
    ['a custom workload', naming({ name: 'mine', space: { parameters: { x: [1, 2] } } })],
    ['ascendc', [...naming({ op: 'Exp', inputs: [tensor([512, 512])] }), '--backend', 'ascendc']],
  ]) {
    test(`tune needs a command for ${name}`, async () => {
      const { code, stderr } = await run('tune', ...flags);
      assert.notEqual(code, 0);
      assert.match(stderr, /give a COMMAND/);
    });
  }

  for (const { platform, python, skip } of pythons) {
    test(`a whole kernel runs in PyPTO's simulator for ${platform}, and says so`, { skip }, async () => {
      const path = fileWith('kernel.py', succeeded(await run('export', 'python', ...naming(SMALL, platform))));
      const { status, stdout, stderr } = spawnSync(python, [path], { cwd: scratch(), encoding: 'utf8' });
      assert.equal(status, 0, stderr);
      assert.match(stdout, /time_us: [\d.]+ \(simulated, not measured/);
    });
  }

  const [{ python, skip }] = pythons;
  test('without an NPU, tune stores a time only as simulated', { skip }, async () => {
    const flags = [...naming(matmul(64, 128, 128)), '--budget', '1', '--json'];
    assert.match((await run('tune', ...flags, '--', python, '{kernel}')).stderr, /no NPU[^]*--simulate/);
    const study = JSON.parse(succeeded(await run('tune', ...flags, '--simulate', '--', python, '{kernel}')));
    assert.deepEqual([study.simulated, study.told, study.failed], [true, 1, 0]);
  });
});

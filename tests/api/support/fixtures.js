// Small workloads and configs. The times that tests post with them are made up, and stay in the tests.
export const PLATFORM = 'Ascend910B1';

export const tensor = (shape, dtype = 'float16') => ({ shape, dtype });
export const matmul = (m, k, n) => ({ op: 'MatMul', inputs: [tensor([m, k]), tensor([k, n])] });
export const cube = (m, n) => ({ cube: { m: [m, m], k: [64, 256, 256], n: [n, n], split_k: false } });

/** A graph of one MatMul. */
export const matmulGraph = (m, k, n) => ({
  name: `matmul-${m}x${k}x${n}`,
  inputs: [
    { name: 'a', ...tensor([m, k]) },
    { name: 'b', ...tensor([k, n]) },
  ],
  nodes: [{ name: 'product', op: 'MatMul', inputs: ['a', 'b'], outputs: ['c'] }],
  outputs: ['c'],
});

/** Stores a workload, and gives short ways to measure it and to read about it. */
export async function subjectOf(client, definition, platform = PLATFORM) {
  const { id } = await client.post('/workloads', definition);
  const names = { workload: id, platform };
  return {
    id,
    names,
    measure: (config, samples, more) => client.post('/results', { ...names, config, samples_us: samples, ...more }),
    options: (query = '') => client.get(`/workloads/${id}/options?platform=${platform}&${query}`),
    results: (query = '') => client.get(`/results?workload=${id}&platform=${platform}&${query}`),
  };
}

/** Seeded numbers in [0, 1) (Park and Miller). */
export function seededRandom(seed) {
  let state = seed;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}

// Studies over small made-up spaces. The times that tests tell are made up too, and stay in the tests.
let spaces = 0;

export const range = (count) => Array.from({ length: count }, (_, index) => index + 1);
export const keyOf = (trial) => JSON.stringify(trial.config);

/** A custom workload of `side` × `side` points that no other test shares. */
export const grid = (side) => ({ name: `grid ${++spaces}`, space: { parameters: { x: range(side), y: range(side) } } });
/** Least, 10, at x = 3 and y = 2. */
export const bowl = ({ x, y }) => 10 + (x - 3) ** 2 + (y - 2) ** 2;

/** Starts a study, and gives short ways to work on it. */
export async function studyOf(client, settings) {
  const created = await client.post('/studies', settings.plan ? settings : { platform: 'Ascend910B1', ...settings });
  const path = `/studies/${created.id}`;
  const study = {
    ...created,
    path,
    ask: (body) => client.post(`${path}/ask`, body),
    take: async (count = 1, more) => (await study.ask({ count, ...more })).trials,
    tell: (trial, outcome = { time_us: bowl(trial.config) }) =>
      client.post('/results', { trial: trial.id, ...outcome }),
    report: () => client.get(path),
    /** Asks and tells, one at a time, until it is done. Gives the trials. */
    async finish(outcomeOf = () => undefined) {
      const trials = [];
      for (let reply; !(reply = await study.ask()).done;) {
        trials.push(...reply.trials);
        await study.tell(reply.trials[0], outcomeOf(reply.trials[0]));
      }
      return trials;
    },
  };
  return study;
}

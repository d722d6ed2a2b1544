// Where the data comes from: the file itself, or the server.
// `curves`, `table` and `trial` answer at once, with `undefined` for what has not arrived yet.

function embeddedSource() {
  const snapshot = JSON.parse(find('#snapshot').textContent);
  const parsed = [];
  let lines;

  function trial(id) {
    lines ??= find('#details').textContent.split('\n');
    return (parsed[id] ??= JSON.parse(lines[id]));
  }

  const withMetric = (runs, metric) => runs.map((run) => ({ ...run, curve: run.metrics[metric] }));

  return {
    follow: ({ changed }) => changed(snapshot),
    curves: (ids, metric) => ids.map((id) => (metric === null ? trial(id).runs : withMetric(trial(id).runs, metric))),
    table: (columns) => new Map(snapshot.tables).get(columns),
    trial,
  };
}

function servedSource() {
  const SHORTEST_WAIT = 1500;
  /** A server that is silent for this long, and for much longer than it last took, has been suspended or cut off. */
  const PATIENCE = 3000;
  const token = new URLSearchParams(location.search).get('token');
  let [have, listeners] = [];

  async function ask(path, query) {
    const response = await fetch(`${path}?${new URLSearchParams({ token, ...query })}`).catch(() => {
      throw new Error('tune dashboard has stopped, or cannot be reached.');
    });
    if (response.status === 204 || response.status === 404) return null;
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }

  /** Gives what it last had for some keys, and meanwhile has `load` fetch those that are older than the snapshot. */
  function cached(kind, load) {
    const known = new Map();
    let isLoading = false;
    return (keys) => {
      const revision = have;
      const due = keys.filter((key) => known.get(key)?.revision !== revision);
      const keep = (values) => {
        due.forEach((key, index) => known.set(key, { revision, value: values[index] }));
        isLoading = false;
        listeners.arrived(kind);
      };
      if (due.length && !isLoading) {
        isLoading = true;
        // The next request for the snapshot will fail too, and say why.
        load(due).then(keep, () => (isLoading = false));
      }
      return keys.map((key) => known.get(key)?.value);
    };
  }

  const curvesByMetric = new Map();
  const curvesOf = (metric) =>
    cached('curves', async (ids) => {
      const found = await ask('curves', { trials: ids, ...(metric !== null && { metric }) });
      return ids.map((id) => found[id]);
    });
  const tables = cached('table', async ([columns]) => [await ask('table', { columns })]);
  const trials = cached('trial', async ([id]) => [await ask(`trial/${id}`)]);

  /** Ends early when the reader comes back to the tab. */
  function pause(time) {
    return new Promise((resume) => {
      document.onvisibilitychange = resume;
      setTimeout(resume, time);
    });
  }

  return {
    /** Calls `changed` with each new snapshot, `stale` with a cause or with null, and `arrived` with a kind of data. */
    async follow(given) {
      listeners = given;
      for (let [took, heard] = [0, null]; ; ) {
        const began = performance.now();
        const isFirst = have === undefined;
        const stale = (cause) => listeners.stale(heard ? `Out of date since ${heard.toLocaleTimeString()}: ${cause}` : cause);
        if (isFirst || !document.hidden) {
          const silence = isFirst ? 'Still reading the study…' : 'tune dashboard does not answer.';
          const alarm = setTimeout(stale, Math.max(PATIENCE, 2 * took), silence);
          try {
            const snapshot = await ask('snapshot', isFirst ? {} : { have });
            [have, heard] = [snapshot?.revision ?? have, new Date()];
            listeners.stale(null);
            if (snapshot) listeners.changed(snapshot);
          } catch (error) {
            stale(error.message);
          }
          clearTimeout(alarm);
        }
        // A large study is asked less often, so that watching it takes little from training. One slow answer, as after
        // a suspension, does not make it large.
        const before = took;
        took = Math.min(performance.now() - began, 10_000);
        await pause(Math.max(SHORTEST_WAIT, 5 * Math.min(before, took)));
      }
    },
    curves(ids, metric) {
      if (!curvesByMetric.has(metric)) curvesByMetric.set(metric, curvesOf(metric));
      return curvesByMetric.get(metric)(ids);
    },
    table: (columns) => tables([columns])[0],
    trial: (id) => trials([id])[0],
  };
}

const source = find('#snapshot') ? embeddedSource() : servedSource();

// Where the data comes from: the file itself, or the server.

function embeddedSource() {
  let details;
  return {
    follow: (show) => show(JSON.parse(find('#snapshot').textContent)),
    async trial(id) {
      details ??= find('#details').textContent.split('\n');
      return details[id] ? JSON.parse(details[id]) : null;
    },
  };
}

function servedSource() {
  const SHORTEST_WAIT = 1500;
  const token = new URLSearchParams(location.search).get('token');

  async function ask(path, query) {
    const response = await fetch(`${path}?${new URLSearchParams({ token, ...query })}`).catch(() => {
      throw new Error('tune dashboard has stopped, or cannot be reached.');
    });
    if (response.status === 204 || response.status === 404) return null;
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }

  return {
    /** Calls `show` with each new snapshot, or with null when nothing is new, and `warn` when it cannot tell. */
    async follow(show, warn) {
      for (let have; ; ) {
        const began = performance.now();
        const isFirst = have === undefined;
        try {
          if (isFirst || !document.hidden) {
            const snapshot = await ask('snapshot', isFirst ? {} : { have });
            have = snapshot?.revision ?? have;
            show(snapshot);
          }
        } catch (error) {
          warn(`Not up to date: ${error.message}`);
        }
        // A large study is asked less often, so that watching it takes little from training.
        const wait = Math.max(SHORTEST_WAIT, isFirst ? 0 : 5 * (performance.now() - began));
        await new Promise((resume) => setTimeout(resume, Math.min(wait, 60_000)));
      }
    },
    trial: (id) => ask(`trial/${id}`),
  };
}

const source = find('#snapshot') ? embeddedSource() : servedSource();

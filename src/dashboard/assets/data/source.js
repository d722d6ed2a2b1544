// Where the data comes from: the file itself, or the server.

import { find } from 'tune/base/dom.js';

/** @typedef {'curves' | 'table' | 'trial'} DataKind */

/**
 * @typedef {object} Listeners
 * @property {(snapshot: Snapshot) => void} changed
 * @property {(cause: string | null) => void} stale Why the page may be out of date, if it may.
 * @property {(kind: DataKind) => void} arrived
 */

/**
 * All but `follow` answer at once, with `undefined` for what has not arrived yet.
 * @typedef {object} Source
 * @property {(listeners: Listeners) => void} follow
 * @property {(name: string | null) => void} chooseEnvironment It may bring another snapshot.
 * @property {(ids: number[], metric: string | null) => (RunCurve[] | undefined)[]} curves
 * @property {(choice: TableChoice) => ResultsTable | null | undefined} table
 * @property {(id: number) => TrialDetail | null | undefined} trial
 */

/** @returns {Source} */
function embeddedSource() {
  /** @type {Embedded} */
  const { snapshot: usual, across, tables } = JSON.parse(find('#snapshot').textContent);
  const lines = find('#details').textContent.split('\n');
  /** @type {TrialDetail[]} */
  const parsed = [];
  let snapshot = usual;
  /** @type {Listeners | undefined} */
  let listeners;

  /** @param {number} id */
  function trial(id) {
    parsed[id] ??= JSON.parse(lines[id]);
    return parsed[id];
  }

  return {
    follow(given) {
      listeners = given;
      listeners.changed(snapshot);
    },
    chooseEnvironment(name) {
      snapshot = name !== null && Object.hasOwn(across, name) ? across[name] : usual;
      listeners?.changed(snapshot);
    },
    curves: (ids, metric) =>
      ids.map((id) => {
        const { runs } = trial(id);
        return metric === null ? runs : runs.map((run) => ({ ...run, curve: run.metrics[metric] }));
      }),
    table({ columns, metric }) {
      const found = tables.find((one) => one.columns === columns && one.metric === metric);
      return found?.table ?? { notes: ['A file does not hold this table. The live page has it.'] };
    },
    trial,
  };
}

const SHORTEST_WAIT_MS = 1500;

/**
 * A server that is silent for this long, and much longer than it last took, is suspended or cut
 * off.
 */
const PATIENCE_MS = 3000;

/**
 * Gives null where the server has nothing to send.
 * @param {string} path
 * @param {Record<string, string>} query
 */
async function ask(path, query = {}) {
  const token = new URLSearchParams(location.search).get('token') ?? '';
  const response = await fetch(`${path}?${new URLSearchParams({ token, ...query })}`).catch(() => {
    throw new Error('tune dashboard has stopped, or cannot be reached.');
  });
  if (response.status === 204 || response.status === 404) return null;
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @implements {Source} */
class ServedSource {
  /** @type {number | undefined} The revision of the latest snapshot. */
  #revision;
  /**
   * The reader's, and the latest snapshot's.
   * @type {{chosen: string | null, shown: string | null}}
   */
  #environment = { chosen: null, shown: null };
  /** @type {(value?: unknown) => void} Ends the pause between two requests. */
  #wake = () => {};
  /** @type {Date | undefined} When the server last answered. */
  #heard;
  /** @type {Listeners | undefined} */
  #listeners;
  /** @type {Map<string | null, (ids: number[]) => (RunCurve[] | undefined)[]>} */
  #curvesByMetric = new Map();
  /** @type {(keys: string[]) => (ResultsTable | null | undefined)[]} */
  #tables = this.#cached('table', async ([choice]) => [await ask('table', JSON.parse(choice))]);
  /** @type {(ids: number[]) => (TrialDetail | null | undefined)[]} */
  #trials = this.#cached('trial', async ([id]) => [await ask(`trial/${id}`)]);

  /** @param {Listeners} listeners */
  async follow(listeners) {
    this.#listeners = listeners;
    document.onvisibilitychange = () => this.#wake();
    let took = 0;
    while (true) {
      const began = performance.now();
      if (!this.#heard || !document.hidden) await this.#poll(listeners, 2 * took);
      // A large study is asked less often, so that watching it takes little from training. One slow
      // answer, as after a suspension, does not make it large.
      const tookBefore = took;
      took = Math.min(performance.now() - began, 10_000);
      await new Promise((wake) => {
        this.#wake = wake;
        setTimeout(wake, Math.max(SHORTEST_WAIT_MS, 5 * Math.min(tookBefore, took)));
      });
    }
  }

  /** @param {string | null} name */
  chooseEnvironment(name) {
    this.#environment.chosen = name;
    this.#wake();
  }

  /**
   * @param {Listeners} listeners
   * @param {number} usualTime
   */
  async #poll(listeners, usualTime) {
    const since = this.#heard && `Out of date since ${this.#heard.toLocaleTimeString()}: `;
    const silence = since ? `${since}tune dashboard does not answer.` : 'Still reading the study…';
    const alarm = setTimeout(listeners.stale, Math.max(PATIENCE_MS, usualTime), silence);
    const { chosen, shown } = this.#environment;
    const query = {
      ...(this.#heard && chosen === shown && { have: String(this.#revision) }),
      ...(chosen !== null && { environment: chosen }),
    };
    /** @type {Snapshot | null} */
    let snapshot;
    try {
      snapshot = await ask('snapshot', query);
    } catch (error) {
      listeners.stale((since ?? '') + /** @type {Error} */ (error).message);
      return;
    } finally {
      clearTimeout(alarm);
    }
    this.#heard = new Date();
    this.#environment.shown = chosen;
    this.#revision = snapshot?.revision ?? this.#revision;
    // A fault in drawing must show in the console, and must not end the polling.
    queueMicrotask(() => {
      listeners.stale(null);
      if (snapshot) listeners.changed(snapshot);
    });
  }

  /**
   * The result gives what it last had for some keys, and meanwhile has `load` fetch those that are
   * older than the snapshot.
   * @template Key, Value
   * @param {DataKind} kind
   * @param {(keys: Key[]) => Promise<Value[]>} load
   * @returns {(keys: Key[]) => (Value | undefined)[]}
   */
  #cached(kind, load) {
    /** @type {Map<Key, {revision: number | undefined, value: Value}>} */
    const known = new Map();
    let isLoading = false;
    /** @param {Key[]} due */
    const fetchDue = async (due) => {
      const revision = this.#revision;
      isLoading = true;
      // The next request for the snapshot will fail too, and say why.
      const values = await load(due).catch(() => null);
      isLoading = false;
      if (!values) return;
      for (const [index, key] of due.entries()) known.set(key, { revision, value: values[index] });
      this.#listeners?.arrived(kind);
    };
    return (keys) => {
      const due = keys.filter((key) => known.get(key)?.revision !== this.#revision);
      if (due.length && !isLoading) fetchDue(due);
      return keys.map((key) => known.get(key)?.value);
    };
  }

  /**
   * @param {number[]} ids
   * @param {string | null} metric
   */
  curves(ids, metric) {
    /** @type {(due: number[]) => Promise<RunCurve[][]>} */
    const load = async (due) => {
      const found = await ask('curves', { trials: due.join(), ...(metric !== null && { metric }) });
      return due.map((id) => found[id]);
    };
    const curves = this.#curvesByMetric.get(metric) ?? this.#cached('curves', load);
    this.#curvesByMetric.set(metric, curves);
    return curves(ids);
  }

  /** @param {TableChoice} choice */
  table(choice) {
    return this.#tables([JSON.stringify(choice)])[0];
  }

  /** @param {number} id */
  trial(id) {
    return this.#trials([id])[0];
  }
}

/** @type {Source} */
export const source = document.querySelector('#snapshot') ? embeddedSource() : new ServedSource();

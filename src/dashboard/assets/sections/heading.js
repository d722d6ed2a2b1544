// The page's heading, and the notice that says when the page is out of date.

import { addressToggle } from 'tune/base/controls.js';
import { fill, find } from 'tune/base/dom.js';
import { themeButton } from 'tune/base/theme.js';
import { study } from 'tune/data/study.js';

/** @type {string | null} Why the page may no longer show the study as it is. */
let staleCause = null;

/**
 * Returns whether that is news.
 * @param {string | null} cause
 */
export function showStale(cause) {
  // An open trial may cover the first notice, and so has its own.
  for (const selector of ['#notice', '#trial .notice']) {
    find(selector).hidden = cause === null;
    fill(selector, cause);
  }
  const isNews = cause !== staleCause;
  staleCause = cause;
  return isNews;
}

/** @type {Record<string, string | undefined>} */
const TONES = {
  running: 'running',
  aborted: 'failed',
  stuck: 'failed',
  killed: 'failed',
  interrupted: 'warning',
};

function statePill() {
  if (staleCause) return { text: 'out of date', tone: 'warning' };
  if (study.saved && study.state === 'running') return { text: 'was running', tone: 'warning' };
  if (study.is_silent) return { text: study.phrase, tone: 'warning' };
  return { text: study.phrase, tone: TONES[study.state] ?? 'completed' };
}

export function showHeading() {
  const { text, tone } = statePill();
  document.title = `${staleCause ? '(out of date) ' : ''}${study.name} · tune`;
  fill('#name', study.name);
  fill('#state', text);
  find('#state').className = `pill ${tone}`;
  const saved = study.saved && new Date(study.saved);
  fill(
    '#about',
    `${study.mode} · ${study.sign > 0 ? 'higher' : 'lower'} ${study.metric} is better`,
    saved && ` · saved ${saved.toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' })}`,
  );
  fill('#page-controls', addressToggle('Ignore outliers', 'trim'), themeButton());
}

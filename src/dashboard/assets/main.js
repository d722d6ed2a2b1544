// Draws every section, and again whenever the study, the theme or the open trial changes.

function render() {
  if (!study) return;
  find('main').hidden = false;
  for (const show of [showSummary, showFindings, showCurves, showLeaderboard, showScatter, showParallel, showProgress, showTimeline, showTrial]) {
    show();
  }
}

function notify(text) {
  Object.assign(find('#notice'), { textContent: text, hidden: !text });
}

function receive(snapshot) {
  notify('');
  if (snapshot) {
    adopt(snapshot);
    render();
  } else if (study.state === 'running') {
    // A log can grow while the study stays as it was.
    showTrial();
  }
}

fill(find('#page-controls'), outliers, theme.button);
theme.onChange(render);
addEventListener('hashchange', () => {
  if (!study) return;
  showLeaderboard();
  showTrial();
  lightUp();
});
source.follow(receive, notify);

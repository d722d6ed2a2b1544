// The bar that stays at the top: how many trials are on show, each filter, the selection, and an editor for one filter.

const { showToolbar, editFilter } = (() => {
  let editedKey = null;

  function editFilter(key) {
    editedKey = key === editedKey ? null : key;
    showToolbar();
  }

  addEventListener('keydown', ({ key }) => key === 'Escape' && editedKey !== null && editFilter(null));

  function chip({ key, name, text }, shortName) {
    const remove = button('×', () => address.set({ [key]: null }), { ariaLabel: `Remove the filter on ${name}` });
    return element('span', { className: 'chip' }, button([faint(`${shortName} `), text], () => editFilter(key), { title: `${name} ${text}` }), remove);
  }

  function choiceEditor(dimension) {
    const { key, labels, value } = dimension;
    const counts = Map.groupBy(study.trials, value);
    const option = (term, label, place) =>
      counts.has(place) && toggle([label, faint(` ${whole(counts.get(place).length)}`)], address.all(key).includes(term), () => toggleTerm(key, term));
    return [labels?.map((label, place) => option(label, labelsOf(dimension, 40)[place], place)), option(ABSENT_TERM, 'none', null)];
  }

  function rangeEditor(dimension) {
    const terms = address.all(dimension.key);
    const [low = '', high = low] = terms.find(Boolean)?.split('..') ?? [];
    const { range } = scaleOver([study.trials.map(dimension.value)], { room: 0 });
    const onchange = () => {
      const ends = [...document.querySelectorAll('#filter-editor input')].map(({ value }) => (value === '' ? '' : Number(value)));
      if (ends.every((end) => end !== '')) ends.sort((a, b) => a - b);
      address.set({ [dimension.key]: [ends.join('') !== '' && ends.join('..'), terms.filter((term) => term === ABSENT_TERM)] });
    };
    const end = (label, value, usual) =>
      element('label', {}, `${label} `, element('input', { type: 'number', step: 'any', value, placeholder: number(usual, tellingDigits(range)), onchange }));
    return [end('from', low, range[0]), end('to', high, range[1])];
  }

  function showEditor() {
    const dimension = dimensions().byKey.get(editedKey);
    find('#filter-editor').hidden = !dimension;
    const done = button('Done', () => editFilter(null));
    fill(find('#filter-editor'), dimension && [element('strong', {}, dimension.name), !dimension.labels && rangeEditor(dimension), choiceEditor(dimension), done]);
  }

  function showToolbar() {
    const [filters, total, selected] = [activeFilters(), counted(study.trials.length, study.unit), selection().size];
    const names = namesOf(filters, 18);
    const options = [['', 'Filter…'], ...dimensions().all.map(({ key, name }) => [key, name])];
    fill(
      find('#filters'),
      element('strong', { id: 'count', role: 'status' }, filters.length ? `${whole(shownTrials().length)} of ${total}` : total),
      menu('Filter', options, '', editFilter),
      button('Clear filters', clearFilters, { hidden: !filters.length }),
      filters.map((filter, index) => chip(filter, names[index])),
      selected > 0 &&
        element(
          'span',
          { className: 'chip selected' },
          button(`Compare ${selected}`, () => find('#compare').scrollIntoView()),
          button('×', () => address.set({ select: null }), { ariaLabel: 'Clear the selection' }),
        ),
    );
    showEditor();
  }

  return { showToolbar, editFilter };
})();

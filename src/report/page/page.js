// Renders the data that page.cpp embeds: the page's sections, its filter, and the dialog for one node.
// A `caseIndex` is an index into a test's arrays: nodeIds, statuses, reasonIndexes and each metric's values.

// In the order of the enums in outcome.h.
const VERDICTS = ['pass', 'fail', 'suspect', 'untested', 'not_selected', 'planned'];
const STATUSES = ['pass', 'fail', 'flaky', 'skip', 'untested', 'error', 'planned'];
// Most severe first.
const SEVERITY_ORDER = ['fail', 'error', 'suspect', 'flaky', 'untested', 'planned', 'pass', 'skip', 'not_selected'];

const run = JSON.parse(document.getElementById('data').textContent);
const formatName = name => name.replace('_', ' ');
const formatClusterPrefix = cluster => run.clusters.length > 1 ? `${cluster.name}: ` : '';
const formatMetricTitle = ({cluster, test, metric}) => `${formatClusterPrefix(cluster)}${test.label} · ${metric.name}`;
const formatHostlist = nodes => compressHosts(nodes.map(node => node.name));
const formatDuration = seconds => seconds < 120 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`;
const getCaseNodes = (cluster, test, caseIndex) => [test.nodeIds[caseIndex]].flat().map(id => cluster.nodes[id]);
const getGroupNodes = group => group.nodeIds.map(id => run.clusters[group.clusterIndex].nodes[id]);
const filterByVerdict = (nodes, verdict) => nodes.filter(node => node.verdict === verdict);
const renderBadge = name => createHtml('span', {class: `badge ${name}`}, formatName(name));

for (const cluster of run.clusters) {
  cluster.nodes = cluster.nodeNames.map((name, id) =>
    ({name, id, cluster, verdict: VERDICTS[cluster.verdicts[id]], reason: run.reasons[cluster.reasonIndexes[id]], isVisible: true}));
}
const allNodes = run.clusters.flatMap(cluster => cluster.nodes);
const presentVerdicts = SEVERITY_ORDER.filter(verdict => allNodes.some(node => node.verdict === verdict));
// A metric with no unit is only an input of a formula, so it is shown only if it has outliers.
const allMetrics = run.clusters.flatMap(cluster => cluster.tests.flatMap(test =>
  test.metrics.filter(metric => metric.unit || metric.outliers.length).map(metric => ({cluster, test, metric}))));
allMetrics.sort((a, b) => b.metric.outliers.length - a.metric.outliers.length);

function renderHostlist(nodes) {
  const code = createHtml('code', {tabindex: 0}, formatHostlist(nodes));
  const button = createHtml('button', {class: 'copy', onclick: () => {
    getSelection().selectAllChildren(code);
    // A page that is served over plain HTTP has no navigator.clipboard.
    button.textContent = document.execCommand('copy') ? 'Copied' : 'Selected';
    setTimeout(() => { button.textContent = 'Copy'; }, 1500);
  }}, 'Copy');
  return createHtml('div', {class: 'hostlist'}, code, button);
}

// Renders the first `pageSize` items, and a button that renders the next 200.
function renderPaginated(items, renderItem, pageSize, noun) {
  const elements = items.slice(0, pageSize).map(renderItem);
  if (items.length <= pageSize) return elements;
  const showMore = () => button.replaceWith(...renderPaginated(items.slice(pageSize), renderItem, 200, noun));
  const button = createHtml('button', {class: 'more', onclick: showMore}, `Show ${formatCount(items.length - pageSize, `more ${noun}`)}`);
  return [...elements, button];
}

// Returns the verdict that gives the headline its color, and the headline's text.
function getHeadline() {
  const selectedCount = allNodes.length - filterByVerdict(allNodes, 'not_selected').length;
  const worstVerdict = presentVerdicts[0];
  const count = filterByVerdict(allNodes, worstVerdict).length;
  if (run.isDryRun) return ['planned', `A dry run on ${formatCount(selectedCount, 'node')}`];
  if (selectedCount === 0) return ['untested', 'No node was tested'];
  if (worstVerdict !== 'pass') {
    const outcome = worstVerdict === 'fail' ? 'failed' : worstVerdict;
    return [worstVerdict, `${formatNumber(count)} of ${formatCount(selectedCount, 'node')} ${outcome}`];
  }
  if (run.exitStatus !== 0) return ['untested', `${formatCount(count, 'node')} passed, but the run did not`];
  return ['pass', count === 1 ? 'The node passed' : `All ${formatNumber(count)} nodes passed`];
}

function renderHeader() {
  const [verdict, headline] = getHeadline();
  document.title = `${headline} · slurm-rt`;
  const caseCount = run.clusters.flatMap(cluster => cluster.tests).reduce((sum, test) => sum + test.statuses.length, 0);
  const details = [
    run.clusters.map(cluster => cluster.name).join(', '),
    run.suites.map(path => path.split('/').filter(Boolean).at(-1)).join(', ') || 'smoke suite',
    formatCount(caseCount, 'case'),
    formatTime(run.startTime),
    run.seconds > 0 && formatDuration(run.seconds),
  ];
  const notes = run.clusters.flatMap(cluster => cluster.notes.map(note => formatClusterPrefix(cluster) + note));
  return createHtml('header', {class: verdict},
    createHtml('p', {class: 'brand'}, createHtml('b', {}, 'slurm-rt'), ` ${run.id} `,
      run.isMock && renderBadge('mock'), ' ', run.status !== 'finished' && renderBadge(run.status)),
    createHtml('h1', {}, headline),
    createHtml('p', {class: 'muted'}, details.filter(Boolean).join(' · ')),
    run.errors.map(error => createHtml('p', {class: 'notice error'}, error)),
    notes.map(note => createHtml('p', {class: 'notice'}, note)));
}

function renderCase({cluster, test, caseIndex, status}) {
  const nodes = getCaseNodes(cluster, test, caseIndex);
  const renderValue = ({name, unit, median, values, outliers}) =>
    createHtml('div', {class: outliers.includes(caseIndex) ? 'value bad' : 'value'},
      createHtml('span', {}, `${name} ${formatNumber(values[caseIndex])} ${unit}`),
      unit && median !== 0 && createHtml('span', {}, `${formatPercentChange(values[caseIndex], median)} on the median`));
  return createHtml('div', {class: 'case'},
    createHtml('div', {}, renderBadge(status), ' ', createHtml('b', {}, test.label)),
    nodes.length > 1 && renderHostlist(nodes),
    createHtml('div', {class: 'muted'}, run.reasons[test.reasonIndexes[caseIndex]]),
    test.metrics.filter(metric => metric.values[caseIndex] !== null).map(renderValue));
}

function showNodeDialog(node) {
  const {cluster} = node;
  const cases = cluster.tests.flatMap(test => test.nodeIds.flatMap((ids, caseIndex) =>
    ids === node.id || ids.includes?.(node.id) ? [{cluster, test, caseIndex, status: STATUSES[test.statuses[caseIndex]]}] : []));
  cases.sort((a, b) => SEVERITY_ORDER.indexOf(a.status) - SEVERITY_ORDER.indexOf(b.status));
  nodeDialog.replaceChildren(createHtml('div', {},
    createHtml('button', {class: 'close', onclick: () => nodeDialog.close()}, 'Close'),
    createHtml('h2', {}, formatClusterPrefix(cluster), node.name, ' ', renderBadge(node.verdict)),
    createHtml('p', {}, node.reason),
    cluster.changes.filter(change => change.name === node.name).map(change =>
      createHtml('p', {class: 'notice'}, `${formatName(change.kind)}: ${change.reason}`)),
    renderPaginated(cases, renderCase, 100, 'case')));
  if (!nodeDialog.open) nodeDialog.showModal();
}

// Returns the CSS class for the size of the node map's cells.
function getCellSize() {
  if (allNodes.length <= 150) return 'named';
  return allNodes.length <= 2000 ? 'large' : 'small';
}

function renderNodeMap(cluster) {
  const cellSize = getCellSize();
  for (const node of cluster.nodes) {
    node.cell = document.createElement(cellSize === 'named' ? 'button' : 'i');
    node.cell.node = node;
    node.cell.className = node.verdict;
    if (cellSize === 'named') node.cell.textContent = node.name;
  }
  const map = createHtml('div', {
    class: `map ${cellSize}`,
    onclick: ({target: {node}}) => {
      if (node) showNodeDialog(node);
    },
    onmouseover: ({target: {node}}) => {
      if (node) node.cell.title = [`${node.name}: ${formatName(node.verdict)}`, node.metricText, node.reason].filter(Boolean).join('\n');
    },
  }, cluster.nodes.map(node => node.cell));
  return [run.clusters.length > 1 && createHtml('h3', {}, cluster.name), map];
}

// Colors the map by an element of allMetrics, with worse values darker; by verdict if `entry` is undefined.
function colorNodeMap(entry) {
  for (const node of allNodes) {
    node.cell.removeAttribute('style');
    node.metricText = '';
  }
  document.body.classList.toggle('shaded', Boolean(entry));
  legend.replaceChildren();
  if (!entry) return;
  const {cluster, test, metric} = entry;
  const getDarkness = makeScale(metric.min, metric.max, ...(metric.isHigherBetter ? [1, 0] : [0, 1]));
  // Worst last, so that a node with several cases gets the color of its worst value.
  const caseIndexes = [...metric.values.keys()].filter(caseIndex => metric.values[caseIndex] !== null);
  caseIndexes.sort((a, b) => getDarkness(metric.values[a]) - getDarkness(metric.values[b]));
  for (const caseIndex of caseIndexes) {
    const value = metric.values[caseIndex];
    const darkness = getDarkness(value);
    for (const node of getCaseNodes(cluster, test, caseIndex)) {
      node.cell.style.cssText = `background:hsl(222 75% ${90 - 68 * darkness}%);color:${darkness > 0.45 ? '#fff' : '#000'}`;
      node.metricText = `${metric.name} ${formatNumber(value)} ${metric.unit}`;
    }
  }
  const [best, worst] = metric.isHigherBetter ? [metric.max, metric.min] : [metric.min, metric.max];
  legend.replaceChildren(formatNumber(best), createHtml('span', {class: 'gradient'}), `${formatNumber(worst)} ${metric.unit}`);
}

function renderFailureGroup(group) {
  const MAX_LABELS = 6;
  const {testLabels, lastLines, fileStem} = group;
  const nodes = getGroupNodes(group).filter(node => node.isVisible);
  return createHtml('article', {class: `failure-group ${group.status}`},
    createHtml('div', {}, renderBadge(group.status), ' ',
      createHtml('b', {}, formatClusterPrefix(run.clusters[group.clusterIndex]), testLabels.slice(0, MAX_LABELS).join(', ')),
      createHtml('span', {class: 'muted'},
        testLabels.length > MAX_LABELS && ` and ${testLabels.length - MAX_LABELS} more`,
        nodes.length > 0 && ` on ${formatCount(nodes.length, 'node')}`)),
    createHtml('p', {}, group.reason !== group.cause && group.nodeIds.length > 1 && 'For example, ', group.reason),
    nodes.length > 0 && renderHostlist(nodes),
    (lastLines.length > 0 || fileStem) && createHtml('details', {},
      createHtml('summary', {}, 'Output'),
      lastLines.length > 0 && createHtml('pre', {}, lastLines.join('\n')),
      fileStem && createHtml('p', {class: 'muted'}, `${run.directory}/results/${fileStem}.out and .err`)));
}

// The element is cached in `entry`, because each change of the filter renders the metrics again.
function renderMetric(entry) {
  if (entry.element) return entry.element;
  const {cluster, test, metric} = entry;
  const getNodes = caseIndex => getCaseNodes(cluster, test, caseIndex);
  const outlierNodes = [...new Set(metric.outliers.flatMap(getNodes))].sort((a, b) => a.id - b.id);
  entry.element = createHtml('article', {class: 'metric'},
    createHtml('h3', {}, formatMetricTitle(entry)),
    createHtml('div', {class: 'value'},
      createHtml('span', {}, createHtml('b', {class: 'big'}, formatNumber(metric.median)), ` ${metric.unit} median`),
      metric.outliers.length > 0 && createHtml('span', {class: 'bad'}, formatCount(metric.outliers.length, 'outlier'))),
    renderHistogram(metric, caseIndex => formatHostlist(getNodes(caseIndex)), caseIndex => showNodeDialog(getNodes(caseIndex)[0])),
    metric.trend.length > 1 && renderTrendChart(metric),
    outlierNodes.length > 0 && renderHostlist(outlierNodes));
  return entry.element;
}

function renderVerdictRows() {
  const rows = presentVerdicts.flatMap(verdict => run.clusters.map(cluster => {
    const nodes = filterByVerdict(cluster.nodes, verdict).filter(node => node.isVisible);
    return nodes.length > 0 && createHtml('div', {class: 'verdict', 'data-verdict': verdict},
      renderBadge(verdict),
      createHtml('span', {class: 'count'}, formatClusterPrefix(cluster), formatNumber(nodes.length)),
      renderHostlist(nodes));
  })).filter(Boolean);
  return rows.length > 0 ? rows : [createHtml('p', {class: 'muted'}, 'No node matches.')];
}

// A node is visible if its verdict is selected, and the query matches its name, its reason or one of its failure groups.
function applyFilter() {
  const query = searchInput.value.trim().toLowerCase();
  const selectedVerdicts = presentVerdicts.filter((_, index) => verdictButtons[index].getAttribute('aria-pressed') === 'true');
  const containsQuery = text => text.toLowerCase().includes(query);
  const isInHostlist = makeHostlistMatcher(query.replace(/\s*,\s*|\s+/g, ','));
  const matchesNode = node => containsQuery(node.name) || isInHostlist(node.name.toLowerCase()) || containsQuery(node.reason);
  const matchingGroups = new Set(run.failureGroups.filter(group => [group.reason, group.cause, ...group.testLabels].some(containsQuery)));
  const matchingGroupNodes = new Set([...matchingGroups].flatMap(getGroupNodes));
  for (const node of allNodes) {
    const hasSelectedVerdict = selectedVerdicts.length === 0 || selectedVerdicts.includes(node.verdict);
    node.isVisible = hasSelectedVerdict && (matchingGroupNodes.has(node) || matchesNode(node));
    node.cell.classList.toggle('dim', !node.isVisible);
  }
  verdictList.replaceChildren(...renderVerdictRows());

  const visibleGroups = run.failureGroups.filter(group => {
    if (group.nodeIds.length === 0) return matchingGroups.has(group);
    return getGroupNodes(group).some(node => node.isVisible && (matchingGroups.has(group) || matchesNode(node)));
  });
  causeList.replaceChildren(...renderPaginated(visibleGroups, renderFailureGroup, 12, 'cause'));
  causeList.parentNode.hidden = visibleGroups.length === 0;

  const matchingMetrics = allMetrics.filter(entry => containsQuery(formatMetricTitle(entry)));
  metricList.replaceChildren(...renderPaginated(matchingMetrics.length > 0 ? matchingMetrics : allMetrics, renderMetric, 24, 'metric'));
}

function renderLinksAndChanges() {
  const renderRow = (name, cluster, nodes) => createHtml('div', {class: 'verdict'},
    renderBadge(name), createHtml('span', {class: 'count'}, formatClusterPrefix(cluster), nodes.length), renderHostlist(nodes));
  const rows = run.clusters.flatMap(cluster => {
    const changeKinds = [...new Set(cluster.changes.map(change => change.kind))];
    return [...cluster.links.map(ids => renderRow('link', cluster, ids.map(id => cluster.nodes[id]))),
            ...changeKinds.map(kind => renderRow(kind, cluster, cluster.changes.filter(change => change.kind === kind)))];
  });
  return rows.length > 0 && createHtml('section', {}, createHtml('h2', {}, 'Bad links and changes of state'), rows);
}

// Enter opens the dialog of the first visible node.
function handleSearchKey(event) {
  const node = event.key === 'Enter' && allNodes.find(candidate => candidate.isVisible);
  if (!node) return;
  event.preventDefault();
  showNodeDialog(node);
}

function toggleVerdictFilter({currentTarget: button}) {
  button.setAttribute('aria-pressed', button.getAttribute('aria-pressed') !== 'true');
  applyFilter();
}

const nodeDialog = createHtml('dialog', {onclick: event => { if (event.target === nodeDialog) nodeDialog.close(); }});
const searchInput = createHtml('input', {
  type: 'search', placeholder: 'Filter by node, hostlist, test or reason', 'aria-label': 'Filter',
  oninput: applyFilter, onkeydown: handleSearchKey,
});
const verdictButtons = presentVerdicts.map(verdict =>
  createHtml('button', {class: `chip ${verdict}`, 'aria-pressed': false, onclick: toggleVerdictFilter},
    createHtml('b', {}, formatNumber(filterByVerdict(allNodes, verdict).length)), ` ${formatName(verdict)}`));
const colorSelect = createHtml('select',
  {'aria-label': 'Colour of the map', onchange: () => colorNodeMap(allMetrics[colorSelect.selectedIndex - 1])},
  createHtml('option', {}, 'Colour by verdict'),
  allMetrics.map(entry => createHtml('option', {}, formatMetricTitle(entry))));
const [legend, verdictList, causeList, metricList] = ['legend', 'hostlists', 'causes', 'charts'].map(id => createHtml('div', {id}));

document.getElementById('plain').replaceWith(
  createHtml('main', {},
    renderHeader(),
    createHtml('nav', {}, verdictButtons, searchInput),
    createHtml('section', {},
      createHtml('div', {class: 'heading'}, createHtml('h2', {}, 'Nodes'), legend, allMetrics.length > 0 && colorSelect),
      run.clusters.map(renderNodeMap),
      verdictList),
    renderLinksAndChanges(),
    createHtml('section', {}, createHtml('h2', {}, 'Causes'), causeList),
    createHtml('section', allMetrics.length > 0 ? {} : {hidden: ''}, createHtml('h2', {}, 'Metrics'), metricList),
    createHtml('footer', {class: 'muted'}, run.directory)),
  nodeDialog);
applyFilter();

// Element construction, number formats and charts. Text from a run is only used as a text node or an attribute value,
// so it is never parsed as markup.

// Skips the children that are false, null or "", so that `condition && child` can be an argument.
function populateElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) element[name] = value;
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(3)) if (child || child === 0) element.append(child);
  return element;
}
const createHtml = (tag, attributes = {}, ...children) => populateElement(document.createElement(tag), attributes, children);
const createSvg = (tag, attributes = {}, ...children) =>
  populateElement(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

const SMALL_NUMBER_FORMAT = new Intl.NumberFormat('en', {maximumSignificantDigits: 4});
const LARGE_NUMBER_FORMAT = new Intl.NumberFormat('en', {maximumFractionDigits: 0});
const formatNumber = value => (Math.abs(value) < 1000 ? SMALL_NUMBER_FORMAT : LARGE_NUMBER_FORMAT).format(value);
const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? '' : 's'}`;
const formatTime = unixSeconds => new Date(unixSeconds * 1000).toISOString().slice(0, 16).replace('T', ' ') + ' UTC';
// `baseline` must not be 0.
const formatPercentChange = (value, baseline) =>
  `${value < baseline ? '−' : '+'}${Math.abs((value - baseline) / baseline * 100).toFixed(1)}%`;

// Returns a linear map from min..max to start..end. If `min` equals `max`, every value maps to the midpoint.
const makeScale = (min, max, start, end) => value => start + (end - start) * (max > min ? (value - min) / (max - min) : 0.5);

const CHART_WIDTH = 360;

// Both callbacks take an index into metric.values: `formatNodes` names its nodes, and `onSelect` handles a click on it.
function renderHistogram(metric, formatNodes, onSelect) {
  const BIN_COUNT = 48;
  const AXIS_Y = 72;
  const MAX_OUTLIER_MARKERS = 200;
  const scaleX = makeScale(metric.min, metric.max, 8, CHART_WIDTH - 8);
  const binWidth = (CHART_WIDTH - 16) / (BIN_COUNT - 1);
  const counts = new Array(BIN_COUNT).fill(0);
  for (const value of metric.values) if (value !== null) ++counts[Math.round((scaleX(value) - 8) / binWidth)];
  const maxCount = Math.max(...counts);
  const bars = counts.map((count, bin) => {
    const height = Math.max(3, 58 * count / maxCount);
    return count > 0 &&
      createSvg('rect', {class: 'bar', x: 8 + (bin - 0.5) * binWidth, y: AXIS_Y - height, width: binWidth - 1, height},
        createSvg('title', {}, formatCount(count, 'value')));
  });
  const markers = metric.outliers.slice(0, MAX_OUTLIER_MARKERS).map(index =>
    createSvg('circle', {class: 'outlier', cx: scaleX(metric.values[index]), cy: AXIS_Y + 7, r: 4, onclick: () => onSelect(index)},
      createSvg('title', {}, `${formatNodes(index)}: ${formatNumber(metric.values[index])} ${metric.unit}`)));
  return createSvg('svg', {viewBox: `0 0 ${CHART_WIDTH} 98`, role: 'img', 'aria-label': `Distribution of ${metric.name}`},
    createSvg('path', {class: 'axis', d: `M0 ${AXIS_Y}H${CHART_WIDTH}`}),
    bars,
    createSvg('path', {class: 'median', d: `M${scaleX(metric.median)} 6V${AXIS_Y}`}, createSvg('title', {}, 'median')),
    markers,
    createSvg('text', {x: 0, y: 96}, formatNumber(metric.min)),
    createSvg('text', {x: CHART_WIDTH, y: 96, 'text-anchor': 'end'}, formatNumber(metric.max)));
}

// Plots the median of each run, in a band from its minimum to its maximum. Requires at least two runs.
function renderTrendChart({trend, name, unit}) {
  const scaleX = makeScale(0, trend.length - 1, 4, CHART_WIDTH - 4);
  const scaleY = makeScale(Math.min(...trend.map(point => point.min)), Math.max(...trend.map(point => point.max)), 40, 4);
  const getCoordinates = key => trend.map((point, index) => `${scaleX(index)},${scaleY(point[key])}`);
  const dots = trend.map((point, index) =>
    createSvg('circle', {class: 'dot', cx: scaleX(index), cy: scaleY(point.median), r: index === trend.length - 1 ? 3.5 : 2},
      createSvg('title', {}, `${formatTime(point.startTime)}: median ${formatNumber(point.median)} ${unit}`)));
  const [previous, latest] = trend.slice(-2);
  return createSvg('svg', {class: 'trend', viewBox: `0 0 ${CHART_WIDTH} 58`, role: 'img', 'aria-label': `Trend of ${name}`},
    createSvg('polygon', {class: 'band', points: [...getCoordinates('max'), ...getCoordinates('min').reverse()].join(' ')}),
    createSvg('polyline', {class: 'line', points: getCoordinates('median').join(' ')}),
    dots,
    createSvg('text', {x: 0, y: 56}, `${trend.length} runs since ${formatTime(trend[0].startTime).slice(0, 10)}`),
    createSvg('text', {x: CHART_WIDTH, y: 56, 'text-anchor': 'end'},
      previous.median !== 0 && `${formatPercentChange(latest.median, previous.median)} on the run before`));
}

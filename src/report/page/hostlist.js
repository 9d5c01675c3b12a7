// Hostlist compression and matching, for the nodes that the filter selects.

// Returns a hostlist such as "nid[001-003,007]". `names` must be in numeric order.
function compressHosts(names) {
  const groups = [];
  for (const name of names) {
    const [, prefix, digits] = /^(.*?)(\d{0,15})$/s.exec(name);
    const previous = groups.at(-1);
    if (!digits || previous?.prefix !== prefix || !previous.ranges[0].first) groups.push({prefix, ranges: []});
    const {ranges} = groups.at(-1);
    const range = ranges.at(-1);
    if (range && digits === String(Number(range.last) + 1).padStart(range.first.length, '0')) range.last = digits;
    else ranges.push({first: digits, last: digits});
  }
  return groups.map(({prefix, ranges}) => {
    const text = ranges.map(({first, last}) => first === last ? first : `${first}-${last}`).join(',');
    return /[-,]/.test(text) ? `${prefix}[${text}]` : prefix + text;
  }).join(',');
}

// Returns a predicate for the names in `hostlist`. Ranges are not expanded, so they can have any size.
function makeHostlistMatcher(hostlist) {
  // Each pattern alternates between literal text and the contents of a pair of brackets.
  const patterns = (hostlist.match(/(?:[^,[]|\[[^\]]*\])+/g) ?? []).map(item => item.split(/[[\]]/));
  const literalNames = new Set(patterns.filter(parts => parts.length === 1).flat());
  const rangePatterns = patterns.filter(parts => parts.length > 1);
  const isInRange = (digits, range) => {
    const [first, last = first] = range.split('-');
    const number = Number(digits);
    return number >= first && number <= last && digits === String(number).padStart(first.length, '0');
  };
  const matchesPattern = (name, [text, ranges, ...rest]) => {
    if (ranges === undefined || !name.startsWith(text)) return name === text;
    const digits = /^\d*/.exec(name.slice(text.length))[0];
    return [...digits].some((_, index) => ranges.split(',').some(range => isInRange(digits.slice(0, index + 1), range)) &&
                                          matchesPattern(name.slice(text.length + index + 1), rest));
  };
  return name => literalNames.has(name) || rangePatterns.some(parts => matchesPattern(name, parts));
}

// Filters, groups and sums a page's datasets. A label is text, or null where it is missing.
"use strict";

const collator = new Intl.Collator("en", { numeric: true });
const isMissing = (value) => value === null || value === "";

// Collation alone would ignore a minus sign.
const inOrder = (a, b) =>
  isMissing(a) - isMissing(b) || parseFloat(a) - parseFloat(b) || collator.compare(a, b);

function unpackAll(packed) {
  const texts = ({ texts, codes, ends }, length) => {
    if (!ends) return codes.map((code) => texts[code]);
    const column = new Array(length);
    codes.forEach((code, run) => column.fill(texts[code], ends[run - 1] ?? 0, ends[run]));
    return column;
  };
  return new Map(Object.entries(packed).map(([name, { length, labels, numbers }]) => [name, {
    all: Array.from({ length }, (_, row) => row),
    labels: new Map(Object.entries(labels).map(([column, each]) => [column, texts(each, length)])),
    numbers: new Map(Object.entries(numbers)),
  }]));
}

// Some rows of the dataset that `data` declares.
class Rows {
  constructor(data, dataset, rows = dataset.all) {
    Object.assign(this, { data, dataset, rows });
  }

  has(column) {
    return this.dataset.labels.has(column);
  }

  keep(column, wanted) {
    const labels = this.dataset.labels.get(column);
    return new Rows(this.data, this.dataset, this.rows.filter((row) => wanted(labels[row])));
  }

  // Those that have the given values, as far as there are such columns.
  where(values) {
    let found = this;
    for (const [column, value] of values) {
      if (this.has(column)) found = found.keep(column, (label) => label === value);
    }
    return found;
  }

  // Of ready-made totals, only the level that fits the choice and the grouping is taken.
  select(chosen, grouped = []) {
    let found = this.where(chosen);
    for (const column of this.data.totals.filter((name) => !chosen.has(name))) {
      found = found.keep(column, (label) => (label === this.data.total) !== grouped.includes(column));
    }
    return found;
  }

  // Without the mark of a total.
  values(column) {
    const labels = this.dataset.labels.get(column);
    const found = new Set(this.rows.map((row) => labels[row]));
    if (this.data.totals.includes(column)) found.delete(this.data.total);
    return [...found];
  }

  groups(column) {
    const [labels, found] = [this.dataset.labels.get(column), new Map()];
    for (const row of this.rows) {
      if (!found.has(labels[row])) found.set(labels[row], new Rows(this.data, this.dataset, []));
      found.get(labels[row]).rows.push(row);
    }
    return [...found];
  }

  // A sum of nothing is missing, not zero.
  sum(column) {
    const numbers = this.dataset.numbers.get(column);
    const values = this.rows.map((row) => numbers[row]).filter((value) => value !== null);
    return values.length ? values.reduce((a, b) => a + b) : null;
  }

  texts(column) {
    return column ? this.values(column).filter(Boolean).join(" ") : "";
  }

  of(measure) {
    return this.where(Object.entries(measure.where));
  }

  // A value, or a reason why it is withheld.
  hasAny(measure) {
    const own = this.of(measure);
    return own.sum(measure.column) !== null || Boolean(own.texts(measure.caution));
  }

  evaluate(measure) {
    const own = this.of(measure);
    const [total, divisor] = [own.sum(measure.column), measure.per ? own.sum(measure.per) : 1];
    const [low, high] = measure.interval?.map((column) => own.sum(column)) ?? [null, null];
    return {
      value: total !== null && divisor ? total / divisor : null, low, high,
      respondents: measure.respondents && own.sum(measure.respondents),
      grade: own.texts(measure.grade),
      caution: own.texts(measure.caution),
    };
  }
}

// Largest first, and those without a value last.
function ranked(entries, ascending, valueOf) {
  const lacks = (entry) => valueOf(entry) === null;
  return entries.toSorted((a, b) => lacks(a) - lacks(b) || (valueOf(b) - valueOf(a)) * (ascending ? -1 : 1));
}

// One section's filters: what the address has chosen, and the controls that change it.
"use strict";

class Filters {
  constructor(section, datasets) {
    Object.assign(this, { section, datasets, all: section.filters });
    const declared = [...section.figures, ...section.charts].map(({ data }) => [data.name, data]);
    this.data = [...new Map(declared).values()].map((data) => this.rows(data));
  }

  rows(data) {
    return new Rows(data, this.datasets.get(data.name));
  }

  of(column) {
    return this.all.find((filter) => filter.dimension.column === column);
  }

  nameOf(column) {
    return this.section.prefix + column;
  }

  // The filters that refine this one, and those that it refines.
  below(column) {
    const parts = this.all.filter(({ within }) => within?.column === column);
    return parts.flatMap(({ dimension }) => [dimension.column, ...this.below(dimension.column)]);
  }

  above(column) {
    const parent = this.of(column)?.within?.column;
    return parent ? [parent, ...this.above(parent)] : [];
  }

  // The values of `column`, on the rows that have the other values given.
  values(column, where = []) {
    const having = this.data.filter((rows) => rows.has(column) && where.every(([name]) => rows.has(name)));
    return [...new Set(having.flatMap((rows) => rows.where(where).values(column)))].sort(inOrder);
  }

  // A value that the data lacks stays chosen, so that no total passes for it.
  read() {
    Object.assign(this, { chosen: new Map(), options: new Map(), unknown: [] });
    for (const { dimension, start } of this.all) {
      const [{ column }, token] = [dimension, address.get(this.nameOf(dimension.column))];
      const options = this.values(column, [...this.chosen].filter(([name]) => this.above(column).includes(name)));
      this.options.set(column, options);
      if (token !== null && token !== EVERY) {
        this.chosen.set(column, fromToken(token));
        if (!options.includes(fromToken(token))) this.unknown.push(`${dimension.label} “${token}”`);
      } else if (start !== null && options.length) {
        const last = options.findLast((value) => !isMissing(value)) ?? options[0];
        this.chosen.set(column, options.includes(start) && start ? start : last);
      }
    }
    // A state implies its region, and only for as long as it is chosen.
    for (const { dimension: { column }, within } of this.all.toReversed()) {
      if (!within || !this.chosen.has(column) || this.chosen.has(within.column)) continue;
      const parents = this.values(within.column, [[column, this.chosen.get(column)]]);
      if (parents.length === 1) this.chosen.set(within.column, parents[0]);
    }
  }

  change(changes) {
    address.change([...changes, ["section", this.section.key]]);
  }

  // `undefined` is all of its values.
  choose(column, value) {
    const parts = this.below(column).map((name) => [this.nameOf(name), null]);
    this.change([...parts, [this.nameOf(column), value === undefined ? null : toToken(value)]]);
  }

  // The choice, with this column left open.
  without(column) {
    const open = [column, ...this.below(column)];
    return new Map([...this.chosen].filter(([name]) => !open.includes(name)));
  }

  // The rows of each value of a dimension, under the rest of the choice.
  split(data, { column }, more = []) {
    const grouped = [column, ...this.above(column), ...more];
    return this.rows(data).select(this.without(column), grouped);
  }

  label(column) {
    const { dimension } = this.of(column);
    return this.chosen.has(column) ? spellLabel(this.chosen.get(column), dimension) : dimension.whole || "all";
  }

  // What a figure is of: its data, and the places, periods and groups that are chosen.
  // It runs `along` a dimension, whose dates are its period if no filter gives one.
  scope(rows, along = null) {
    const [chosen, whole] = [along ? this.without(along.column) : this.chosen, this.rows(rows.data)];
    const parts = this.all.filter(({ dimension }) => rows.has(dimension.column)).map(({ dimension }) => {
      const { column } = dimension;
      if (this.below(column).some((name) => chosen.has(name))) return "";
      if (chosen.has(column)) return spellLabel(chosen.get(column), dimension);
      // A ready-made total does not say what it is of, but the rows beside it do.
      const behind = [rows, whole.where(chosen), whole].find((each) => each.values(column).length) ?? rows;
      return this.soleGroup(behind, dimension) || dimension.whole || spanText(behind.values(column), dimension);
    });
    const span = along && !this.all.some(({ dimension }) => rows.has(dimension.column) && spanText(whole.values(dimension.column), dimension))
      && spanText(rows.values(along.column), along);
    return present([fillFrom(rows.rows.length ? rows : whole, rows.data.about), parts, span]).join(" · ");
  }

  // The name of the one group that stands where all of them might.
  soleGroup(rows, dimension) {
    const values = dimension.whole && rows.has(dimension.column) && !this.below(dimension.column).length ? rows.values(dimension.column) : [];
    return values.length === 1 && !isMissing(values[0]) ? spellLabel(values[0], dimension) : "";
  }

  // A filter whose column the data lacks must not seem to apply.
  ignoredBy(rows) {
    const labels = this.all
      .filter(({ dimension: { column } }) => this.chosen.has(column) && !rows.has(column))
      .map((filter) => filter.dimension.label.toLowerCase());
    return labels.length ? `Not narrowed by ${labels.join(" or ")}.` : "";
  }

  caveats() {
    const texts = this.data.map((rows) => rows.data.caveat && rows.where(this.chosen).texts(rows.data.caveat));
    return [...new Set(texts)].filter(Boolean);
  }
}

// They are made once: replacing a select would forget what is being typed into it.
class FilterControls {
  constructor(filters) {
    this.filters = filters;
    this.selects = filters.all.map(({ dimension: { column } }) => element("select", {
      name: column,
      onchange: ({ target: { value } }) => filters.choose(column, value === EVERY ? undefined : fromToken(value)),
    }));
    this.clear = element("button", { type: "button" }, "Clear filters");
    this.clear.onclick = () => {
      filters.change(filters.all.map(({ dimension }) => [filters.nameOf(dimension.column), null]));
      this.selects[0].focus();
    };
    const labels = filters.all.map(({ dimension }, n) => element("label", {}, dimension.label, this.selects[n]));
    this.node = element("div", { className: "filters", hidden: !labels.length }, labels, this.clear);
  }

  draw() {
    const { all, chosen, options } = this.filters;
    all.forEach(({ dimension, start }, n) => {
      const [{ column }, select] = [dimension, this.selects[n]];
      const values = new Set([...options.get(column), ...(chosen.has(column) ? [chosen.get(column)] : [])]);
      const entries = [...values].map((value) => [spellLabel(value, dimension), toToken(value), isMissing(value)]);
      if (!dimension.ordered && !dimension.period) entries.sort((a, b) => a[2] - b[2] || collator.compare(a[0], b[0]));
      if (start === null) entries.unshift(["All", EVERY]);
      if (select.length !== entries.length || entries.some(([, token], at) => select[at].value !== token)) {
        refill(select, entries.map(([text, token]) => new Option(text, token)));
      }
      const token = chosen.has(column) ? toToken(chosen.get(column)) : EVERY;
      if (select.value !== token) select.value = token;
    });
    this.clear.hidden = all.every(({ dimension }) => address.get(this.filters.nameOf(dimension.column)) === null);
  }
}

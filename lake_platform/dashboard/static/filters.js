// One section's filters. They live in the address, so that a view can be shared.
"use strict";

class Filters {
  constructor(section, prefix) {
    this.prefix = prefix;
    this.all = section.filters;
    this.data = [...new Set([...section.figures, ...section.charts].map((view) => view.data.name))]
      .map((name) => datasets[name]);
  }

  of(column) {
    return this.all.find((filter) => filter.dimension.column === column);
  }

  // The values of `column`, on the rows that have the other values given.
  values(column, where = {}) {
    const found = new Set();
    for (const dataset of this.data) {
      if (![column, ...Object.keys(where)].every((name) => name in dataset.labels)) continue;
      for (const row of rowsOf(dataset, [], where, [])) found.add(dataset.labels[column][row]);
    }
    found.delete(TOTAL);
    return [...found].sort(inOrder);
  }

  read() {
    const address = new URLSearchParams(location.hash.slice(1));
    this.chosen = {};
    this.options = {};
    for (const { dimension: { column }, within, start } of this.all) {
      const parent = within && this.chosen[within.column];
      const options = this.values(column, parent ? { [within.column]: parent } : {});
      const wanted = [address.get(this.prefix + column), start, start === null ? null : options.at(-1)];
      const value = wanted.find((text) => options.includes(text));
      if (value !== undefined) this.chosen[column] = value;
      this.options[column] = options;
    }
  }

  choose(changes) {
    const address = new URLSearchParams(location.hash.slice(1));
    const set = (column, value) => {
      if (value === null) address.delete(this.prefix + column);
      else address.set(this.prefix + column, value);
      const parent = this.of(column).within?.column;
      if (parent && value !== null && !(parent in this.chosen)) {
        set(parent, this.values(parent, { [column]: value })[0]);
      }
    };
    for (const [column, value] of Object.entries(changes)) {
      for (const { dimension, within } of this.all) {
        if (within?.column === column) set(dimension.column, null);
      }
      set(column, value);
    }
    history.pushState(null, "", `#${address}`);
    drawPage();
  }

  // Puts the given words, and the chosen values, in the place of each `{name}`.
  fill(text, words = {}) {
    return text.replace(/\{(\w+)\}/g, (_, name) =>
      words[name] ?? (name in this.chosen ? spellLabel(this.chosen[name], this.of(name).dimension) : "all"));
  }

  // A filter whose column the data lacks must not seem to apply.
  ignoredBy(dataset) {
    const labels = this.all
      .filter(({ dimension: { column } }) => column in this.chosen && !(column in dataset.labels))
      .map((filter) => filter.dimension.label.toLowerCase());
    return labels.length ? `Not narrowed by ${labels.join(" or ")}.` : "";
  }

  controls() {
    const selects = this.all.map(({ dimension, start }) => {
      const { column } = dimension;
      const options = this.options[column].map((text) =>
        new Option(spellLabel(text, dimension), text, false, text === this.chosen[column]));
      const select = element("select", { name: column, id: this.prefix + column + "-filter" },
        start === null && new Option("All", TOTAL), options);
      select.onchange = () => this.choose({ [column]: select.value === TOTAL ? null : select.value });
      return element("label", {}, dimension.label, select);
    });
    const clear = () => this.choose(Object.fromEntries(this.all.map((f) => [f.dimension.column, null])));
    const narrowed = this.all.some((f) => f.start === null && f.dimension.column in this.chosen);
    return [...selects, narrowed && element("button", { onclick: clear }, "Clear filters")].filter(Boolean);
  }
}

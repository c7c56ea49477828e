// The whole view lives in the address, after the #, so that it can be shared.
"use strict";

const address = {
  listeners: [],
  lastChange: { names: "", at: 0 },

  read: () => new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : ""),

  get(name) {
    return this.read().get(name);
  },

  // A value of null takes its name out. Typing into one control makes one step of history.
  change(changes) {
    const values = this.read();
    for (const [name, value] of changes) value === null ? values.delete(name) : values.set(name, value);
    const [names, at] = [changes.map(([name]) => name).join(), Date.now()];
    const isTyping = names === this.lastChange.names && at - this.lastChange.at < 1000;
    history[isTyping ? "replaceState" : "pushState"](null, "", `#${values}`);
    this.lastChange = { names, at };
    for (const listener of this.listeners) listener();
  },

  watch(listener) {
    this.listeners.push(listener);
    addEventListener("popstate", listener);
    listener();
  },
};

// Any text can be a value, so a tilde sets apart those that are not text.
const EVERY = "~all";
const toToken = (value) => (value === null ? "~missing" : value.replace(/^~/, "~~"));
const fromToken = (token) => (token === "~missing" ? null : token.replace(/^~~/, "~"));

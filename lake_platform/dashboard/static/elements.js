// Builds nodes whose children are nodes or text, and never markup.
"use strict";

const present = (children) => children.flat(Infinity).filter(Boolean);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...present(children));
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...present(children));
  return made;
}

const note = (text) => text && element("p", { className: "note" }, text);
const refill = (node, ...children) => node.replaceChildren(...present(children));

// A heading's button, for a table that is sorted by a click on it.
function sortButton(heading, label, direction, onclick) {
  heading.ariaSort = direction ?? null;
  refill(heading, element("button", { type: "button", className: "sort", onclick }, label));
  return heading;
}

// On every page: ages and staleness by the reader's clock.
"use strict";

function showAges() {
  const words = new Intl.RelativeTimeFormat("en");
  const units = [["day", 86400e3], ["hour", 3600e3], ["minute", 60e3]];
  for (const time of document.querySelectorAll("time.age")) {
    const age = Date.now() - Date.parse(time.dateTime);
    const [unit, size] = units.find(([, size]) => age >= size) ?? [];
    time.title ||= time.textContent;
    time.textContent = unit ? words.format(-Math.floor(age / size), unit) : "just now";
  }
  for (const marked of document.querySelectorAll("[data-from], [data-until]")) {
    const { from, until } = marked.dataset;
    marked.hidden = from ? Date.now() < Date.parse(from) : Date.now() >= Date.parse(until);
  }
}

showAges();
setInterval(showAges, 30e3);

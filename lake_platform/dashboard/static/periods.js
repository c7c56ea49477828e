// Dates as whole numbers of days, weeks, months, quarters or years, so that an axis keeps its gaps.
"use strict";

const DAY = 86400e3;
const MONTHS = ["January", "February", "March", "April", "May", "June", "July", "August",
  "September", "October", "November", "December"];

function dayText(days, { year = true } = {}) {
  const date = new Date(days * DAY);
  const day = `${date.getUTCDate()} ${MONTHS[date.getUTCMonth()].slice(0, 3)}`;
  return year ? `${day} ${date.getUTCFullYear()}` : day;
}

const dayNumber = (text) => Date.parse(text.slice(0, 10)) / DAY;
const monthNumber = (text) => text.slice(0, 4) * 12 + Number(text.slice(5, 7)) - 1;
const yearOf = (number, inAYear) => Math.floor(number / inAYear);

// `strides` are the steps between an axis' labels, and `tick` is a label at such a step.
// Past its last stride, a period that has `placeOf` a day is labelled by months.
const PERIODS = {
  day: {
    form: /^\d{4}-\d\d-\d\d( 00:00:00(\.0+)?)?$/, number: dayNumber, text: dayText,
    strides: [1, 2, 3, 7, 14], tick: (n) => dayText(n, { year: false }), placeOf: (day) => day,
  },
  month: {
    form: /^\d{4}-(0[1-9]|1[0-2])$/, number: monthNumber,
    text: (n) => `${MONTHS[n % 12]} ${yearOf(n, 12)}`,
    strides: [1, 2, 3, 6, 12],
    tick: (n, stride) => `${stride < 12 ? `${MONTHS[n % 12].slice(0, 3)} ` : ""}${yearOf(n, 12)}`,
  },
  quarter: {
    form: /^\d{4}-Q[1-4]$/,
    number: (text) => (text[5] === "Q" ? text.slice(0, 4) * 4 + Number(text[6]) - 1 : Math.floor(monthNumber(text) / 3)),
    text: (n) => `Q${(n % 4) + 1} ${yearOf(n, 4)}`,
    strides: [1, 2, 4], tick: (n, stride) => (stride < 4 ? PERIODS.quarter.text(n) : `${yearOf(n, 4)}`),
  },
  // Day 4 of the count is a Monday.
  week: {
    number: (text) => Math.floor((dayNumber(text) - 4) / 7), text: (n) => `Week of ${dayText(n * 7 + 4)}`,
    strides: [1, 2], tick: (n) => dayText(n * 7 + 4, { year: false }), placeOf: (day) => (day - 7) / 7,
  },
  year: { number: (text) => parseInt(text), text: String, strides: [1], tick: String },
};

// The kind of period and its number, if the value is a date.
function momentOf(value, dimension) {
  if (isMissing(value) || !(dimension.ordered || dimension.period)) return null;
  const name = dimension.period ?? Object.keys(PERIODS).find((each) => PERIODS[each].form?.test(value));
  const number = name && PERIODS[name].number(value);
  return Number.isInteger(number) ? { name, period: PERIODS[name], number } : null;
}

// An axis' labels by their places, which are at least `needed` periods apart.
function ticksOf(period, first, last, needed) {
  if (period.placeOf && needed > period.strides.at(-1)) {
    const [origin, aDay] = [period.placeOf(0), period.placeOf(1) - period.placeOf(0)];
    const monthAt = (place) => monthNumber(new Date(((place - origin) / aDay) * DAY).toISOString());
    const placeOf = (month) => period.placeOf(new Date(0).setUTCFullYear(0, month) / DAY);
    return ticksOf(PERIODS.month, monthAt(first), monthAt(last), needed / aDay / 30.4)
      .map(([month, text]) => [placeOf(month), text]).filter(([place]) => place >= first - 0.5);
  }
  const strides = [...period.strides, ...[2, 5, 10, 20, 50, 100, 500].map((n) => n * period.strides.at(-1))];
  const stride = strides.find((step) => step >= needed) ?? Math.ceil(needed);
  const ticks = [];
  for (let at = Math.ceil(first / stride) * stride; at <= last; at += stride) ticks.push([at, period.tick(at, stride)]);
  return ticks;
}

// As "Mar 2020 to May 2020", and with their number if some between are absent.
function spanText(values, dimension) {
  const moments = values.map((value) => momentOf(value, dimension)).filter(Boolean);
  if (!moments.length) return "";
  const [{ name, period }, numbers] = [moments[0], moments.map((moment) => moment.number)];
  const [first, last] = [Math.min(...numbers), Math.max(...numbers)];
  if (first === last) return period.text(first);
  const ends = [first, last].map((number) => period.text(number).replace(/^(\p{L}{3})\p{L}+(?= \d+$)|^Week of /u, "$1")).join(" to ");
  return last - first + 1 > numbers.length ? `${numbers.length} ${name}s, ${ends}` : ends;
}

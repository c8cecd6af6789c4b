// What every page has. Users' text enters the document only as text nodes.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
document.title = `${data.title} - Verbena`;

// Distinct to most colour-blind readers too.
const PALETTE = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#5d3a9b",
                 "#555555"];

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.color = "#3e4c59";
Chart.defaults.font.family = "system-ui, sans-serif";
Chart.defaults.plugins.legend.labels.boxWidth = 12;

const byId = (id) => document.getElementById(id);
const percent = (share) => `${Math.round(share * 100)}%`;
const withCommas = (count) => count.toLocaleString("en");
const withTwoPlaces = (value) =>
  value.toLocaleString("en", {minimumFractionDigits: 2, maximumFractionDigits: 2});

// Cuts out the middle, since names tend to differ at their ends.
function shortened(text, most) {
  const head = Math.floor((most - 1) / 2);
  return text.length > most ? `${text.slice(0, head)}\u2026${text.slice(head + 1 - most)}` : text;
}

// Pairs of a key and its items, in the order in which the keys first come.
function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    groups.get(key)?.push(item) ?? groups.set(key, [item]);
  }
  return [...groups];
}

function readable(nanoseconds, digits = 3) {
  const [unit, size] = [["s", 1e9], ["ms", 1e6], ["\u00b5s", 1e3]]
      .find(([, least]) => nanoseconds >= least) ?? ["ns", 1];
  return `${Number((nanoseconds / size).toPrecision(digits))} ${unit}`;
}

const timeTick = (nanoseconds) => readable(nanoseconds);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const note = (text) => element("p", {className: "note"}, text);

// The columns from `firstNumber` on are set to the right.
function table(caption, headings, firstNumber, rows) {
  const row = (tag, cells) => element("tr", {}, ...cells.map(
      (cell, column) => element(tag, column < firstNumber ? {} : {className: "number"}, cell)));
  const made = element("table", {}, element("caption", {}, caption), row("th", headings));
  rows.forEach((cells) => made.append(row("td", cells)));
  return element("div", {className: "scroll"}, made);
}

const axis = (text, options) => ({title: {display: true, text}, ...options});

// At 1, 2 and 5 of each decade, or at 1 alone where there are many.
function roundLogTicks(scale) {
  const ticks = [];
  for (let decade = 0.1; decade <= scale.max; decade *= 10) {
    ticks.push(...(scale.max / scale.min > 1e3 ? [1] : [1, 2, 5]).map((step) => step * decade));
  }
  scale.ticks = ticks.filter((value) => value >= scale.min && value <= scale.max)
      .map((value) => ({value}));
}

// `config` is Chart.js's.
function addChart(parent, caption, config) {
  const canvas = element("canvas", {role: "img", ariaLabel: caption});
  parent.append(element("figure", {}, element("figcaption", {}, caption),
                        element("div", {className: "chart"}, canvas)));
  return new Chart(canvas, config);
}

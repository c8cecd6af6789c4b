// The page of a sweep: the chosen figures of each job and flow over one key, with a line for each
// choice of the others, and a table of them.

const MOST_NAMES = 24;
const MOST_LINES = 24;
const MOST_TABLE_ROWS = 2000;

// A column of sweep.csv, its title, and a unit with its size in that column's own.
const FIGURES = [
  ["time_ns", "Time", "\u00b5s", 1e3],
  ["algbw_gbps", "Algorithm bandwidth", "GB/s", 8],
  ["busbw_gbps", "Bus bandwidth", "GB/s", 8],
  ["goodput_gbps", "Goodput", "Gb/s", 1],
  ["latency_mean_ns", "Mean latency", "ns", 1],
  ["latency_p50_ns", "p50 latency", "ns", 1],
  ["latency_p99_ns", "p99 latency", "ns", 1],
  ["latency_max_ns", "Longest latency", "ns", 1],
  ["message_latency_mean_ns", "Mean message latency", "\u00b5s", 1e3],
  ["message_latency_p50_ns", "p50 message latency", "\u00b5s", 1e3],
  ["message_latency_p99_ns", "p99 message latency", "\u00b5s", 1e3],
  ["message_latency_max_ns", "Longest message latency", "\u00b5s", 1e3],
  ["finish_ns", "Finish time", "\u00b5s", 1e3],
  ["reordered", "Reordered", "packets", 1],
].map(([column, title, unit, size]) => ({column, title, unit, size}))
    .filter(({column}) => data.rows.some((row) => row[column]));

const chosen = new Set(["time_ns", "busbw_gbps", "goodput_gbps", "latency_p99_ns",
                        "message_latency_p99_ns", "finish_ns"]);
// The place of the key on the horizontal axis. It is -1 if no key has two values.
let across = data.keys.findIndex(({values}) => values.length > 1);

// Chart.js has no error bars.
const whiskers = {
  id: "whiskers",
  afterDatasetDraw({ctx, data: {datasets}, scales}, {index, meta}) {
    ctx.save();
    ctx.strokeStyle = datasets[index].borderColor;
    datasets[index].data.forEach(({y, margin}, place) => {
      const {x} = meta.data[place];
      const [low, high] = [Math.max(y - margin, 0), y + margin].map(
          (value) => scales.y.getPixelForValue(value));
      ctx.stroke(new Path2D(`M${x} ${low}V${high}m-4 0h8M${x - 4} ${low}h8`));
    });
    ctx.restore();
  },
};

const settings = (row, except) => data.keys.map(({name}, place) => `${name}=${row.values[place]}`)
    .filter((_, place) => place !== except).join(" ");
const figuresOf = (rows) =>
  FIGURES.filter(({column}) => chosen.has(column) && rows.some((row) => row[column]));

// The share of a scale that its smallest step takes.
function smallestStep(sorted) {
  const steps = sorted.slice(1).map((value, at) => value - sorted[at]);
  return Math.min(...steps) / (sorted.at(-1) - sorted[0]);
}

// Chart.js's `scale` for a key, and `place(value)` on it. Numbers get a logarithmic scale if they
// span a factor of 8 and lie much more evenly on it. There a 0 stands a step before the rest.
function keyAxis({name, values, numbers}) {
  const sorted = [...new Set(numbers)].sort((a, b) => a - b);
  if (sorted.length < 2) {
    return {scale: axis(name, {type: "category", labels: values, offset: true}),
            place: (value) => value};
  }
  const positive = sorted.filter((number) => number > 0);
  const zero = positive[0] ** 2 / positive[1];
  const isLogarithmic = sorted[0] >= 0 && positive.at(-1) >= positive[0] * 8 &&
      smallestStep(sorted.map((number) => Math.log(number || zero))) > smallestStep(sorted) * 1.5;
  const places = numbers.map((number) => (isLogarithmic && number === 0 ? zero : number));
  const [least, most] = [Math.min(...places), Math.max(...places)];
  const margin = isLogarithmic ? (most / least) ** 0.04 : (most - least) * 0.04;
  const scale = axis(isLogarithmic ? `${name}, logarithmic` : name, {
    ...(isLogarithmic ? {type: "logarithmic", min: least / margin, max: most * margin}
                      : {type: "linear", min: least - margin, max: most + margin}),
    afterBuildTicks(built) {
      built.ticks = [...new Set(places)].sort((a, b) => a - b).map((value) => ({value}));
    },
    ticks: {callback: (place) => values[places.indexOf(place)]},
  });
  return {scale, place: (value) => places[values.indexOf(value)], isNumeric: true};
}

function addSweepChart(parent, name, rows, {column, title, unit, size}) {
  const {scale, place, isNumeric} = keyAxis(data.keys[across]);
  const lines = groupBy(rows.filter((row) => row[column]), (row) => settings(row, across));
  const point = ({values, runs, [column]: [mean, margin]}) => ({
    x: place(values[across]), value: values[across], y: mean / size, margin: margin / size, runs});
  const datasets = lines.slice(0, MOST_LINES).map(([label, own], line) => ({
    label,
    data: own.map(point).sort((a, b) => (isNumeric ? a.x - b.x : 0)),
    borderColor: PALETTE[line % PALETTE.length],
    backgroundColor: PALETTE[line % PALETTE.length],
    borderDash: [[], [8, 4], [2, 3]][Math.floor(line / PALETTE.length)],
    borderWidth: 2,
  }));
  const top = datasets.flatMap((set) => set.data).reduce(
      (most, {y, margin}) => Math.max(most, y + margin), 0);
  const cut = lines.length > MOST_LINES ? `, the first ${MOST_LINES} of ${lines.length} lines` : "";
  addChart(parent, `${title} of ${name}${cut}`, {
    type: "line",
    data: {datasets},
    plugins: [whiskers],
    options: {
      scales: {x: scale, y: axis(unit, {min: 0, suggestedMax: top})},
      plugins: {
        legend: {display: data.keys.length > 1},
        tooltip: {callbacks: {
          title: ([{raw}]) => raw.value,
          label: ({dataset, raw}) =>
            `${dataset.label} ${withMargin(raw.runs, raw.y, raw.margin)} ${unit}`,
        }},
      },
    },
  });
}

const withMargin = (runs, mean, margin) =>
  withTwoPlaces(mean) + (runs > 1 ? ` \u00b1 ${withTwoPlaces(margin)}` : "");

// `kind` is "job" or "flow". A figure that no point has gets no chart.
function showCharts(kind, rows) {
  const named = groupBy(rows, (row) => row[kind]);
  for (const [name, own] of named.slice(0, MOST_NAMES)) {
    const charts = element("div", {className: "columns"});
    const isUnfinished = kind === "job" && !own.some((row) => row.time_ns);
    byId("charts").append(element("h2", {}, name), charts,
                          isUnfinished ? note("At no point did every run finish.") : "");
    figuresOf(own).forEach((figure) => addSweepChart(charts, name, own, figure));
  }
  if (named.length > MOST_NAMES) {
    byId("charts").append(note(`The first ${MOST_NAMES} of ${named.length} ${kind}s have charts.`));
  }
}

function trafficTable(kind, rows) {
  const figures = figuresOf(rows);
  const cell = (row, {column, size}) =>
    (row[column] ? withMargin(row.runs, ...row[column].map((value) => value / size)) : "-");
  return table(
      rows.length > MOST_TABLE_ROWS
          ? `The first ${withCommas(MOST_TABLE_ROWS)} rows; sweep.csv has all` : "",
      [...data.keys.map(({name}) => name), kind === "job" ? "Job" : "Flow", "Findings", "Runs",
       ...figures.map(({title, unit}) => `${title}, ${unit}`)],
      data.keys.length + 2,
      rows.slice(0, MOST_TABLE_ROWS).map((row) => [
        ...row.values, row[kind], row.findings.join(", "), withCommas(row.runs),
        ...figures.map((figure) => cell(row, figure))]));
}

function draw() {
  Object.values(Chart.instances).forEach((chart) => chart.destroy());
  const kinds = ["job", "flow"]
      .map((kind) => [kind, data.rows.filter((row) => kind in row && row.runs > 0)])
      .filter(([, rows]) => rows.some((row) => "job" in row || row.goodput_gbps));
  byId("charts").replaceChildren();
  if (across >= 0) {
    kinds.forEach(([kind, rows]) => showCharts(kind, rows));
  }
  byId("table").replaceChildren(kinds.length > 0 ? element("h2", {}, "Table") : "",
                                ...kinds.map(([kind, rows]) => trafficTable(kind, rows)));
}

function showChoices() {
  const choice = (text, properties) =>
    element("label", {}, element("input", properties), " ", text);
  byId("figures").append(...FIGURES.map(({column, title}) => choice(title, {
    type: "checkbox", checked: chosen.has(column), onchange() {
      chosen.delete(column) || chosen.add(column);
      draw();
    }})));
  const keys = [...data.keys.entries()].filter(([, {values}]) => values.length > 1);
  if (keys.length > 1) {
    byId("across").append("Draw over", ...keys.map(([place, {name}]) => choice(name, {
      type: "radio", name: "across", checked: place === across, onchange() {
        across = place;
        draw();
      }})));
  }
}

document.querySelector("h1").append(data.title);
byId("key").append(data.seeds > 1
    ? `Means over ${data.seeds} seeds. Whiskers and \u00b1 are 95% confidence intervals.`
    : "One seed, so there are no confidence intervals.");

const failures = groupBy(data.rows.filter((row) => row.error), (row) => settings(row));
if (failures.length > 0) {
  byId("failures").append(table("Points with failed runs", ["Point", "The first failure"], 2,
                                failures.map(([point, [row]]) => [point, row.error])));
}
showChoices();
draw();

// The page of a sweep: the figures of each job and flow over the first key, with a line for each
// choice of the others.

const MOST_NAMES = 24;
const MOST_LINES = 24;
// A column of sweep.csv, its title, and a unit with its size in that column's own.
const JOB_METRICS = [["time_ns", "Time", "\u00b5s", 1e3],
                     ["busbw_gbps", "Bus bandwidth", "GB/s", 8]];
const FLOW_METRICS = [["goodput_gbps", "Goodput", "Gb/s", 1],
                      ["latency_p99_ns", "p99 latency", "ns", 1],
                      ["message_latency_p99_ns", "p99 message latency", "\u00b5s", 1e3],
                      ["finish_ns", "Finish time", "\u00b5s", 1e3]];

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

function groupBy(rows, nameOf) {
  const groups = new Map();
  for (const row of rows) {
    groups.get(nameOf(row))?.push(row) ?? groups.set(nameOf(row), [row]);
  }
  return [...groups];
}

const settings = (row, from) =>
  data.keys.map((key, place) => `${key}=${row.values[place]}`).slice(from).join(" ");
const firstValue = (row) => row.values[0] ?? "";

function addSweepChart(parent, name, rows, [column, title, unit, size]) {
  const lines = groupBy(rows.filter((row) => row[column]), (row) => settings(row, 1));
  const datasets = lines.slice(0, MOST_LINES).map(([label, points], line) => ({
    label,
    data: points.map((row) =>
      ({x: firstValue(row), y: row[column][0] / size, margin: row[column][1] / size})),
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
    data: {labels: [...new Set(data.rows.map(firstValue))], datasets},
    plugins: [whiskers],
    options: {
      scales: {x: axis(data.keys[0] ?? "", {type: "category", offset: true}),
               y: axis(unit, {min: 0, suggestedMax: top})},
      plugins: {
        legend: {display: data.keys.length > 1},
        tooltip: {callbacks: {label: ({dataset, raw}) =>
          `${dataset.label} ${withTwoPlaces(raw.y)} \u00b1 ${withTwoPlaces(raw.margin)} ${unit}`}},
      },
    },
  });
}

document.querySelector("h1").append(data.title);
byId("key").append(data.seeds > 1
    ? `Means over ${data.seeds} seeds. Whiskers are 95% confidence intervals.`
    : "One seed, so there are no confidence intervals.");

const failures = groupBy(data.rows.filter((row) => row.error), (row) => settings(row, 0));
if (failures.length > 0) {
  byId("failures").append(table("Points with failed runs", ["Point", "The first failure"], 2,
                                failures.map(([point, [row]]) => [point, row.error])));
}

// `kind` is "job" or "flow". A figure that no point has gets no chart.
function showTraffic(kind, rows, metrics) {
  const named = groupBy(rows, (row) => row[kind]);
  for (const [name, own] of named.slice(0, MOST_NAMES)) {
    const charts = element("div", {className: "columns"});
    const shown = metrics.filter(([column]) => own.some((row) => row[column]));
    byId(`${kind}s`).append(element("h2", {}, name),
                            shown.length > 0 ? charts : note("At no point did every run finish."));
    shown.forEach((metric) => addSweepChart(charts, name, own, metric));
  }
  if (named.length > MOST_NAMES) {
    byId(`${kind}s`).append(note(`sweep.csv has all ${named.length} ${kind}s.`));
  }
}

showTraffic("job", data.rows.filter((row) => "job" in row), JOB_METRICS);
showTraffic("flow", data.rows.filter((row) => row.goodput_gbps), FLOW_METRICS);

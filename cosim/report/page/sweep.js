// The page of a sweep: each flow's figures over the first key, a line for each choice of the others.

const MOST_FLOWS = 24;
const MOST_LINES = 24;
const METRICS = [["goodput_gbps", "Goodput", "Gb/s"], ["latency_p99_ns", "p99 latency", "ns"]];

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

function addSweepChart(parent, flow, rows, [column, title, unit]) {
  const lines = groupBy(rows.filter((row) => row[column]), (row) => settings(row, 1));
  const datasets = lines.slice(0, MOST_LINES).map(([label, points], line) => ({
    label,
    data: points.map((row) => ({x: firstValue(row), y: row[column][0], margin: row[column][1]})),
    borderColor: PALETTE[line % PALETTE.length],
    backgroundColor: PALETTE[line % PALETTE.length],
    borderDash: [[], [8, 4], [2, 3]][Math.floor(line / PALETTE.length)],
    borderWidth: 2,
  }));
  const top = datasets.flatMap((set) => set.data).reduce(
      (most, {y, margin}) => Math.max(most, y + margin), 0);
  const cut = lines.length > MOST_LINES ? `, the first ${MOST_LINES} of ${lines.length} lines` : "";
  addChart(parent, `${title} of ${flow}${cut}`, {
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

const flows = groupBy(data.rows.filter((row) => row.goodput_gbps), (row) => row.flow);
for (const [flow, rows] of flows.slice(0, MOST_FLOWS)) {
  const charts = element("div", {className: "columns"});
  byId("flows").append(element("h2", {}, flow), charts);
  METRICS.forEach((metric) => addSweepChart(charts, flow, rows, metric));
}
if (flows.length > MOST_FLOWS) {
  byId("flows").append(note(`sweep.csv has all ${flows.length} flows.`));
}

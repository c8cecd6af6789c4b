// Fills report.html, from the data of report_html.cpp.

const MOST_FINDINGS_IN_SIGHT = 6;

const fabric = new Fabric(data);
const faults = readFaults(fabric);

function findingBox({kind, text, fails, ports: refs}, section) {
  const box = element("div", {className: fails ? "finding fails" : "finding"},
                      element("b", {}, kind), element("span", {}, text));
  const ports = new Set(refs.map((ref) => fabric.port(ref)).filter(Boolean));
  if (ports.size > 0) {
    const finding = {kind, ports, box};
    Object.assign(box, {
      tabIndex: 0, role: "button", title: "Click to see its ports",
      onmouseenter: () => section.preview(finding),
      onmouseleave: () => section.preview(undefined),
      onclick: () => getSelection().isCollapsed && section.pin(finding),
      onkeydown: ({key}) => key === "Enter" && section.pin(finding),
    });
  }
  return box;
}

// A long list would push the fabric out of sight. What failed the run is never folded away.
function showFindings(section) {
  const isFolded = (finding, at) => at >= MOST_FINDINGS_IN_SIGHT && !finding.fails;
  const boxes = (findings) => findings.map((finding) => findingBox(finding, section));
  const folded = data.findings.filter(isFolded);
  byId("findings").append(...boxes(data.findings.filter((finding, at) => !isFolded(finding, at))));
  if (folded.length > 0) {
    const kinds = groupBy(folded, ({kind}) => kind).map(([kind, {length}]) => `${length} ${kind}`);
    byId("findings").append(element(
        "details", {}, element("summary", {}, `More: ${kinds.join(", ")}`), ...boxes(folded)));
  }
  if (data.findings.length === 0) {
    byId("findings").append("None: no deadlock, lost route, starved VL or lasting congestion.");
  }
}

function lineChart(caption, x, y, describe, plugins = []) {
  return addChart(byId("flow-charts"), caption, {
    type: "line",
    data: {datasets: []},
    plugins,
    options: {
      parsing: false,
      elements: {point: {radius: 0}, line: {borderWidth: 2}},
      interaction: {mode: "nearest", intersect: false},
      scales: {x, y},
      plugins: {tooltip: {callbacks: {
        title: ([item]) => item.dataset.label,
        label: (item) => describe(item.raw),
      }}},
    },
  });
}

// A line for each flow, through its `points(flow)`.
function flowLines(flows, points) {
  return flows.map((flow, at) => {
    const colour = PALETTE[at % PALETTE.length];
    return {label: flow.label, data: points(flow), borderColor: colour, backgroundColor: colour};
  });
}

// This and the next return a function that draws some flows.
function throughputChart() {
  const [min, max] = [data.warmup, data.warmup + data.binEnds.at(-1)];
  // A short run after a long warm-up needs more digits to tell its ticks apart.
  const digits = 3 + Math.floor(Math.log10(max / (max - min)));
  const ticks = {callback: (time) => readable(time, digits), maxRotation: 0, maxTicksLimit: 9};
  const chart = lineChart(
      "Throughput over time",
      axis("From the start of the traffic", {type: "linear", min, max, ticks}),
      {},
      ({x, y}) => `${y} Gb/s at ${readable(x, digits)}`,
      [faultMarks(faults, min, max)]);
  const middles = data.binEnds.map((end, bin) => min + (end + (data.binEnds[bin - 1] ?? 0)) / 2);
  return (flows) => {
    chart.data.datasets =
        flowLines(flows, (flow) => flow.series.map((y, bin) => ({x: middles[bin], y})));
    // A small flow beside a large one would lie on the axis.
    const rates = flows.map((flow) => flow.goodput).filter((rate) => rate > 0);
    chart.options.scales.y = axis("Goodput, Gb/s", Math.max(...rates) > 50 * Math.min(...rates)
        ? {type: "logarithmic", afterBuildTicks: roundLogTicks, ticks: {callback: withCommas}}
        : {type: "linear", beginAtZero: true, grace: "5%"});
    chart.update();
  };
}

function latencyChart() {
  const chart = lineChart(
      "Latency distribution",
      axis("Latency", {type: "logarithmic", ticks: {callback: timeTick, maxRotation: 0},
                       afterBuildTicks: roundLogTicks}),
      axis("Packets at or below", {min: 0, max: 1, ticks: {callback: percent}}),
      ({x, y}) => `${Number((y * 100).toFixed(1))}% within ${readable(x)}`);
  return (flows) => {
    chart.data.datasets =
        flowLines(flows, (flow) => flow.latency.map((x, at) => ({x, y: data.quantiles[at]})));
    const times = flows.flatMap((flow) => flow.latency);
    Object.assign(chart.options.scales.x, times.length === 0 ? {min: 100, max: 1000}
        : {min: Math.min(...times) / 2, max: Math.max(...times) * 2});
    chart.update();
  };
}

// The table says all about a flow that delivered nothing, or whose packets all took as long.
function flowCharts() {
  const hasRates = data.binEnds.length > 1 && data.flows.some(({goodput}) => goodput > 0);
  const hasSpread = data.flows.some(({latency}) => latency.at(-1) > latency[0] * 1.05);
  byId("flow-charts").classList.toggle("columns", hasRates && hasSpread);
  return [...(hasRates ? [throughputChart()] : []), ...(hasSpread ? [latencyChart()] : [])];
}

function showFlows() {
  if (data.flows.length === 0) {
    byId("flows").remove();
    return;
  }
  if (data.binEnds.length === 0) {
    byId("flows").append("The run ended before its measured time.");
    return;
  }
  briefLabels(data.flows.map(({name}) => name), 32)
      .forEach((label, at) => (data.flows[at].label = label));
  // At first, the victims and then the largest.
  const victims = new Set(data.findings.filter((finding) => finding.kind === "victim-flow")
      .flatMap((finding) => finding.flows).slice(0, PALETTE.length / 2));
  const chosen = new Set([...data.flows]
      .sort((a, b) => victims.has(b.name) - victims.has(a.name) || b.goodput - a.goodput)
      .slice(0, PALETTE.length));
  const charts = flowCharts();
  const draw = () =>
    charts.forEach((chart) => chart(data.flows.filter((flow) => chosen.has(flow))));
  draw();

  const row = (flow) => {
    const box = element("input", {type: "checkbox", checked: chosen.has(flow), onchange() {
      chosen.delete(flow) || chosen.add(flow);
      draw();
    }});
    const latencies = [0.5, 0.99, 1].map((share) => flow.latency[data.quantiles.indexOf(share)]);
    return [charts.length > 0 ? element("label", {}, box, " ", flow.name) : flow.name,
            withCommas(flow.senders), withTwoPlaces(flow.goodput),
            flow.senders > 1 ? flow.range.map(withTwoPlaces).join(" to ") : "",
            ...latencies.map((time) => (time === undefined ? "-" : readable(time))),
            withCommas(flow.reordered)];
  };
  byId("flows").append(table(
      charts.length > 0 && chosen.size < data.flows.length
          ? `${withCommas(data.flows.length)} flows: tick to draw` : "",
      ["Flow", "Senders", "Gb/s", "Per sender", "Latency p50", "p99", "max", "Reordered"], 1,
      data.flows.map(row)));
}

function addShareChart({port: ref, lanes, highLimit, alike}) {
  const port = fabric.port(ref);
  const label = ({vl, high, low}) => [`VL${vl}`, ...(high > 0 ? [`high ${high}`] : []),
                                      ...(low > 0 || high === 0 ? [`low ${low}`] : [])];
  const bars = (name, key, colour) => ({label: name, data: lanes.map((lane) => lane[key]),
                                        backgroundColor: colour, maxBarThickness: 44});
  const chart = addChart(byId("vl-charts"), `${port.name} to ${port.peer.name}`, {
    type: "bar",
    data: {labels: lanes.map(label), datasets: [bars("Measured", "measured", PALETTE[0]),
                                                bars("By weights", "byWeights", "#b8c2cc")]},
    options: {
      scales: {y: axis("Share of bytes", {beginAtZero: true, ticks: {callback: percent}})},
      plugins: {tooltip: {callbacks: {
        label: (item) => `${item.dataset.label}: ${(item.raw * 100).toFixed(1)}%`,
      }}},
    },
  });
  chart.canvas.closest("figure").append(note(
      `Sending ${percent(port.load)} of the time` +
      (port.load < 0.9 ? ", so weights matter little" : "") +
      `. High limit ${highLimit}.` +
      (alike > 0 ? ` Ports with about the same shares: ${withCommas(alike)} more.` : "")));
}

// Weights play no part at a port with one VL.
function showShares() {
  const shares = data.shares.filter(({lanes}) => lanes.length > 1);
  if (shares.length === 0) {
    byId("vl-shares").remove();
  }
  shares.forEach(addShareChart);
}

function showSettings() {
  const {shown, leftOut} = data.settings;
  const overrides = shown.filter(([, , source]) => source === "--set");
  byId("overrides").append(
      overrides.map(([key, value]) => `${key}=${shortened(value, 60)}`).join(", "));
  byId("run").append(
      element("pre", {}, data.summary),
      table("Settings", ["Key", "Value", "From"], 3, shown),
      note(leftOut > 0 ? `results.json has ${withCommas(leftOut)} more.` : ""));
}

document.querySelector("h1").append(data.title);
const fabricSection = new FabricSection(chooseLayout(fabric), faults);
showSettings();
showFindings(fabricSection);
showJobs(faults);
showFlows();
showShares();
fabricSection.resize();  // last, when a scroll bar has taken its share of the width

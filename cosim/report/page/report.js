// Fills report.html, from the data of report_html.cpp.

const fabric = new Fabric(data.nodes, data.ports);

function showFindings() {
  for (const {kind, text, fails} of data.findings) {
    byId("findings").append(element("div", {className: fails ? "finding fails" : "finding"},
                                    element("b", {}, kind), element("span", {}, text)));
  }
  if (data.findings.length === 0) {
    byId("findings").append("None: no deadlock, lost route, starved VL or lasting congestion.");
  }
}

function portTable(caption, ports, view) {
  const link = (port) => element("button", {onclick: () => view.choose(port.node)}, port.name);
  return table(caption, ["Port", "To", "Link", "Sending", "Stalled", "Discards"], 2,
               ports.map((port) => [link(port), link(port.back), port.rate, percent(port.load),
                                    percent(port.stalled), withCommas(port.discards)]));
}

function portTables(view) {
  const {focus} = view;
  if (focus) {
    return [portTable(`Out of ${focus.name}`, focus.ports.flat(), view),
            portTable(`Into ${focus.name}`, focus.ports.flat().map((port) => port.back), view)];
  }
  const roots = new Set(view.roots);
  return [["load", "Busiest ports"], ["stalled", "Most stalled ports"]].flatMap(([key, title]) => {
    const ports = fabric.ports.filter((port) => port[key] >= 0.005)
        .sort((a, b) => b[key] - a[key] || roots.has(b) - roots.has(a));
    return ports.length > 0 ? [portTable(title, ports.slice(0, 5), view)] : [];
  });
}

function showFabric() {
  const view = {
    roots: data.findings.filter((finding) => finding.kind === "congestion-root")
        .flatMap((finding) => finding.ports).map((ref) => fabric.port(ref)),
    choose(node) {
      view.focus = node === view.focus ? undefined : node;
      draw();
    },
  };
  const sideBySide = !fabric.hostsAreCells && fabric.rows.every((row) => row.length <= 12);
  byId("pictures").className = sideBySide ? "columns" : "";
  byId("port-tables").classList.toggle("columns", fabric.boxes.every(({name}) => name.length < 20));
  const pictures = MEASURES.map((measure) =>
    new FabricPicture(byId("pictures"), fabric, measure, view));
  function draw() {
    const width = pictures[0].canvas.clientWidth;
    const height = fabric.arrange(width);
    pictures.forEach((picture) => picture.draw(width, height));
    byId("port-tables").replaceChildren(...portTables(view));
  }
  byId("fabric-key").append(
      "Each half of a cable has the colour of the port that sends from that end. ",
      fabric.hostsAreCells ? "Under a switch, the upper block of cells is its ports to hosts, " +
          "and the lower the hosts' own ports. " : "",
      view.roots.length > 0 ? "Rings mark roots of congestion. " : "",
      "Point for figures; click a node to see it alone.");
  addEventListener("resize", draw);
  return draw;
}

function lineChart(caption, x, y, describe) {
  return addChart(byId("flow-charts"), caption, {
    type: "line",
    data: {datasets: []},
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

function flowCharts() {
  const ticks = {callback: readable, maxRotation: 0};
  const throughput = lineChart(
      "Throughput over time",
      axis("Measured time", {type: "linear", min: 0, max: data.binEnds.at(-1), ticks}),
      {},
      ({x, y}) => `${y} Gb/s at ${readable(x)}`);
  const latency = lineChart(
      "Latency distribution",
      axis("Latency", {type: "logarithmic", ticks, afterBuildTicks: roundLogTicks}),
      axis("Packets at or below", {min: 0, max: 1, ticks: {callback: percent}}),
      ({x, y}) => `${Number((y * 100).toFixed(1))}% within ${readable(x)}`);
  const middles = data.binEnds.map((end, bin) => (end + (data.binEnds[bin - 1] ?? 0)) / 2);

  return (flows) => {
    const lines = (points) => flows.map((flow, at) => {
      const colour = PALETTE[at % PALETTE.length];
      return {label: shortened(flow.name, 32), data: points(flow), borderColor: colour,
              backgroundColor: colour, pointRadius: points(flow).length === 1 ? 3 : 0};
    });
    throughput.data.datasets = lines((flow) => flow.series.map((y, bin) => ({x: middles[bin], y})));
    latency.data.datasets = lines((flow) => flow.latency.map((x, i) => ({x, y: data.quantiles[i]})));
    const times = flows.flatMap((flow) => flow.latency);
    Object.assign(latency.options.scales.x, times.length === 0 ? {min: 100, max: 1000}
        : {min: Math.min(...times) / 2, max: Math.max(...times) * 2});
    // A small flow beside a large one would lie on the axis.
    const rates = flows.map((flow) => flow.goodput).filter((rate) => rate > 0);
    throughput.options.scales.y = axis("Goodput, Gb/s", Math.max(...rates) > 50 * Math.min(...rates)
        ? {type: "logarithmic", afterBuildTicks: roundLogTicks, ticks: {callback: withCommas}}
        : {type: "linear", beginAtZero: true, grace: "5%"});
    throughput.update();
    latency.update();
  };
}

function showFlows() {
  if (data.flows.length === 0 && data.jobs.length > 0) {
    byId("flows").remove();
    return;
  }
  if (data.flows.length === 0 || data.binEnds.length === 0) {
    byId("flows").append(data.flows.length === 0 ? "The scenario has no flows."
                                                 : "The run ended before its measured time.");
    return;
  }
  // At first, the victims and then the largest.
  const victims = new Set(data.findings.filter((finding) => finding.kind === "victim-flow")
      .flatMap((finding) => finding.flows).slice(0, PALETTE.length / 2));
  const chosen = new Set([...data.flows]
      .sort((a, b) => victims.has(b.name) - victims.has(a.name) || b.goodput - a.goodput)
      .slice(0, PALETTE.length));
  const drawFlows = flowCharts();
  const draw = () => drawFlows(data.flows.filter((flow) => chosen.has(flow)));
  draw();

  const row = (flow) => {
    const box = element("input", {type: "checkbox", checked: chosen.has(flow), onchange() {
      chosen.delete(flow) || chosen.add(flow);
      draw();
    }});
    const latencies = [0.5, 0.99, 1].map((share) => flow.latency[data.quantiles.indexOf(share)]);
    return [element("label", {}, box, " ", flow.name), withCommas(flow.senders),
            withTwoPlaces(flow.goodput),
            flow.senders > 1 ? flow.range.map(withTwoPlaces).join(" to ") : "",
            ...latencies.map((time) => (time === undefined ? "-" : readable(time))),
            withCommas(flow.reordered)];
  };
  byId("flows").append(table(
      chosen.size < data.flows.length ? `${withCommas(data.flows.length)} flows: tick to draw` : "",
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
      (lanes.length > 1 && port.load < 0.9 ? ", so weights matter little" : "") +
      `. High limit ${highLimit}.` +
      (alike > 0 ? ` Ports with about the same shares: ${withCommas(alike)} more.` : "")));
}

function showShares() {
  byId("vl-key").append(
      data.shares.length === 0 ? "No port sent data."
      : data.shares[0].lanes.length === 1
          ? "No port carried two VLs, so weights played no part. This is the busiest."
          : "The busiest ports at which VLs met. Weights give their shares only to VLs that " +
            "always have a packet and credits; what one leaves, the others take.");
  data.shares.forEach(addShareChart);
}

document.querySelector("h1").append(data.title);
byId("run").append(element("pre", {}, data.summary));
showFindings();
showJobs();
const drawFabric = showFabric();
showFlows();
showShares();
drawFabric();  // last, when a scroll bar has taken its share of the width

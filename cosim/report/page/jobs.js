// The jobs of report.html: their results, the time lines of their ranks, and their messages' times.

const MOST_CHARTED_JOBS = 8;
const RANK_STATES = {Sending: PALETTE[0], Computing: PALETTE[4], Waiting: "#e4e8ec"};

function readableSize(bytes) {
  const [unit, size] = [["GiB", 2 ** 30], ["MiB", 2 ** 20], ["KiB", 2 ** 10]]
      .find(([, least]) => bytes >= least) ?? ["B", 1];
  return `${Number((bytes / size).toFixed(1))} ${unit}`;
}

const sizeRange = ({least, most}) =>
  (least === most ? "" : `${readableSize(least)} to `) + readableSize(most);
const ranksOf = ({first, last}) => (first === last ? `${first}` : `${first}-${last}`);

// Each row is a bar of the waiting colour, and this paints its busy bins over that.
const busyBins = ({binWidth, rows}) => ({
  id: "busyBins",
  afterDatasetsDraw(chart) {
    const {ctx, scales: {x}} = chart;
    ctx.save();
    chart.getDatasetMeta(0).data.forEach((bar, at) => {
      const top = Math.round(bar.y - bar.height / 2);
      const height = Math.round(bar.y + bar.height / 2) - top;
      const edge = (bin) => Math.round(Math.min(x.getPixelForValue(bin * binWidth), bar.x));
      const paint = (colour, share, bin, part) => {
        Object.assign(ctx, {fillStyle: colour, globalAlpha: share > 0 ? 0.15 + 0.0085 * share : 0});
        ctx.fillRect(edge(bin), top, edge(bin + 1) - edge(bin), height * part);
      };
      const {sending, computing} = rows[at];
      sending.forEach((share, bin) => paint(RANK_STATES.Sending, share, bin, 1));
      computing.forEach((share, bin) =>
        paint(RANK_STATES.Computing, share, bin, sending[bin] > 0 ? 0.5 : 1));
    });
    ctx.restore();
  },
});

function addTimeline(parent, {name, start, time, timeline}, faults) {
  const {binWidth, rows} = timeline;
  const total = (shares) => readable(shares.reduce((sum, share) => sum + share, 0) * binWidth / 100);
  const describe = ({done, sending, computing}) => [
    done === null ? "Not done" : `Done after ${readable(done)}`,
    `Sent for about ${total(sending)}, and computed for ${total(computing)}`];
  addChart(parent, `Time line of ${name}`, {
    type: "bar",
    data: {labels: rows.map(ranksOf), datasets: [{
      label: "Done",
      data: rows.map((row) => row.done ?? time),
      backgroundColor: RANK_STATES.Waiting,
      categoryPercentage: 1,
      barPercentage: rows.length > 32 ? 1 : 0.85,
    }]},
    plugins: [busyBins(timeline), faultMarks(faults, 0, time, start)],
    options: {
      indexAxis: "y",
      scales: {
        x: axis("From the job's start", {
          min: 0, max: time, ticks: {callback: timeTick, maxRotation: 0, maxTicksLimit: 8}}),
        y: axis("Rank", {grid: {display: false}}),
      },
      plugins: {
        legend: {onClick: null, labels: {generateLabels: () => Object.entries(RANK_STATES).map(
            ([text, fillStyle]) => ({text, fillStyle, lineWidth: 0}))}},
        tooltip: {displayColors: false, callbacks: {
          title: ([item]) => `Rank ${item.label}`,
          label: (item) => describe(rows[item.dataIndex]),
        }},
      },
    },
  });
}

function addSizeChart(parent, {name, sizes}) {
  const line = (label, at) => ({label, data: sizes.map((size) => size[label]), borderWidth: 2,
                                borderColor: PALETTE[at], backgroundColor: PALETTE[at]});
  addChart(parent, `Completion time by message size in ${name}`, {
    type: "line",
    data: {labels: sizes.map(({most}) => readableSize(most)),
           datasets: ["p50", "p99", "max"].map(line)},
    options: {
      interaction: {mode: "index", intersect: false},
      scales: {
        x: axis("Messages of up to", {offset: true}),
        y: axis("Completion time", {
          type: "logarithmic", ticks: {callback: timeTick}, afterBuildTicks: roundLogTicks,
          min: Math.max(Math.min(...sizes.map(({p50}) => p50)) / 2, 0.5),
          max: Math.max(...sizes.map(({max}) => max), 1) * 2}),
      },
      plugins: {tooltip: {callbacks: {
        title: ([{dataIndex: at}]) =>
          `${withCommas(sizes[at].messages)} of ${sizeRange(sizes[at])}`,
        label: (item) => `${item.dataset.label}: ${readable(item.raw)}`,
      }}},
    },
  });
}

// In place of a chart with one point.
const describeSize = (size) => `Its ${withCommas(size.messages)} messages of ${sizeRange(size)} ` +
    `took ${readable(size.p50)} at the median, ${readable(size.p99)} at p99 and at most ` +
    `${readable(size.max)}. `;

function explanation({name, bound, boundLinks, path, sizes}) {
  const parts = ["compute", "latency", "transfer", "waiting"].filter((part) => path[part] > 0)
      .map((part) => `${part} ${readable(path[part])}`);
  const ports = path.ports.map((port) => `${port.name} (${readable(port.time)})`);
  return [parts.length > 0 ? `The critical path of ${name}: ${parts.join(", ")}. ` : "",
          ports.length > 0 ? `It waited for ${ports.join(", ")}. ` : "",
          sizes.length === 1 ? describeSize(sizes[0]) : "",
          bound > 0 ? `The bound is set by ${boundLinks}.` : ""].join("");
}

function showJobs(faults) {
  if (data.jobs.length === 0) {
    byId("jobs").remove();
    return;
  }
  const gigabytes = (job, gbps) => (job.finished ? withTwoPlaces(gbps / 8) : "-");
  byId("jobs").append(table(
      data.jobs.length > MOST_CHARTED_JOBS ? `The first ${MOST_CHARTED_JOBS} have charts` : "",
      ["Job", "What", "Ranks", "Time", "Bound", "algbw, GB/s", "busbw, GB/s", "Slowest rank"], 2,
      data.jobs.map((job) => [
        job.name, job.what, withCommas(job.ranks),
        (job.finished ? "" : "not finished after ") + readable(job.time), readable(job.bound),
        gigabytes(job, job.algbw), gigabytes(job, job.busbw),
        `${job.slowestRank} on ${job.slowestHost}`])));
  for (const job of data.jobs.slice(0, MOST_CHARTED_JOBS)) {
    const charts = element("div", {className: job.sizes.length > 1 ? "columns" : ""});
    byId("jobs").append(charts, note(explanation(job)));
    if (job.time > 0) {
      addTimeline(charts, job, faults);
    }
    if (job.sizes.length > 1) {
      addSizeChart(charts, job);
    }
  }
}

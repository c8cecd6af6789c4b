// Added to the end of a page by browser.py: uses the page, and logs what it shows.

// It reads a copy, since Chromium warns of a canvas that is read twice.
function colours(canvas) {
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  const pixels = copy.getImageData(0, 0, canvas.width, canvas.height);
  return new Set(new Uint32Array(pixels.data.buffer).filter((_, at) => at % 7 === 0)).size;
}

const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((found) => found.textContent);
const charts = () => Object.fromEntries(Object.values(Chart.instances).map((chart) => [
  chart.canvas.ariaLabel,
  Object.fromEntries(chart.data.datasets.map((set) => [set.label, set.data]))]));

const choose = (text) =>
  all("label").find((label) => label.textContent.trim() === text).control.click();

// Each text that the first picture draws, and where.
function pictureTexts() {
  const pen = all(".picture")[0]?.getContext("2d");
  const drawn = {};
  if (pen) {
    pen.fillText = (text, x, y) => {
      const point = pen.getTransform().transformPoint({x, y});
      drawn[text] = [point.x, point.y].map(Math.round);
    };
    dispatchEvent(new Event("resize"));
    delete pen.fillText;
    dispatchEvent(new Event("resize"));
  }
  return drawn;
}

// Where a chart's points and fault marks lie, as shares of the horizontal axis.
function horizontalAxis(chart) {
  const {scales: {x}, config: {plugins = []}} = chart;
  const share = (pixel) => (pixel - x.left) / x.width;
  return {
    type: x.type,
    ticks: x.ticks.map(({label}) => label),
    points: chart.getSortedVisibleDatasetMetas()[0]?.data.map((point) => share(point.x)),
    faults: Object.fromEntries(plugins.flatMap(({marks}) => marks ?? []).map(({text, spans}) =>
      [text, spans.flat().map((time) => share(x.getPixelForValue(Math.min(time, x.max))))])),
  };
}

const cells = (row) => [...row.cells].map((cell) => cell.textContent);
const look = () => ({
  title: document.title,
  headings: texts("h2"),
  notes: texts(".note").join("\n"),
  findings: texts(".finding span"),
  drawn: pictureTexts(),
  colours: Object.fromEntries(all("canvas").map((canvas) => [canvas.ariaLabel, colours(canvas)])),
  charts: charts(),
  axes: Object.fromEntries(Object.values(Chart.instances).map(
      (chart) => [chart.canvas.ariaLabel, horizontalAxis(chart)])),
  tables: Object.fromEntries(all("table").map(
      ({caption, rows}) => [caption.textContent, [...rows].map(cells)])),
  jobs: all("#jobs tr").map(cells),
  buttons: texts("button"),
  injected: all("img, iframe, i").length,
  loaded: performance.getEntriesByType("resource").length,
});

const seen = look();
seen.after = steps.map((step) => {
  step();
  return look();
});

const [picture] = all(".picture");
const frame = picture?.getBoundingClientRect() ?? {width: 0};
const tips = new Set();
for (let x = 0; x < frame.width; x += frame.width / 97) {
  picture.dispatchEvent(new MouseEvent(
      "mousemove", {clientX: frame.left + x, clientY: frame.bottom - 14}));
  tips.add(all(".tip")[0].textContent);
}
all("button")[0]?.click();
all("table input")[0]?.click();
Object.assign(seen, {tips: [...tips], captionsAfterClick: texts("caption"),
                     chartsAfterClick: charts()});
console.log(`probe ${encodeURIComponent(JSON.stringify(seen))} end`);

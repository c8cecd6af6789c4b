// Added to the end of a page by browser.py: uses the page, and logs what it shows.

function colours(canvas) {
  const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return new Set(new Uint32Array(pixels.data.buffer).filter((_, at) => at % 7 === 0)).size;
}

const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((found) => found.textContent);
const charts = () => Object.fromEntries(Object.values(Chart.instances).map((chart) => [
  chart.canvas.ariaLabel,
  Object.fromEntries(chart.data.datasets.map((set) => [set.label, set.data]))]));

const seen = {
  title: document.title,
  headings: texts("h2"),
  findings: texts(".finding span"),
  colours: Object.fromEntries(all("canvas").map((canvas) => [canvas.ariaLabel, colours(canvas)])),
  charts: charts(),
  jobs: all("#jobs tr").map((row) => [...row.cells].map((cell) => cell.textContent)),
  buttons: texts("button"),
  injected: all("img, iframe, i").length,
  loaded: performance.getEntriesByType("resource").length,
};

const [picture] = all(".picture");
const frame = picture?.getBoundingClientRect() ?? {width: 0};
const tips = new Set();
for (let x = 0; x < frame.width; x += frame.width / 97) {
  picture.dispatchEvent(new MouseEvent(
      "mousemove", {clientX: frame.left + x, clientY: frame.bottom - 14}));
  tips.add(all(".tip")[0].textContent);
}
all("button")[0]?.click();
all("input")[0]?.click();
Object.assign(seen, {tips: [...tips], captionsAfterClick: texts("caption"),
                     chartsAfterClick: charts()});
console.log(`probe ${encodeURIComponent(JSON.stringify(seen))} end`);

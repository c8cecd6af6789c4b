// The scenario's faults, and their marks on a chart's time axis. Times count from the start of the
// traffic, as in the scenario.

const FAULT_COLOUR = "#b5179e";
const MOST_STRIKES_MARKED = 100;

// Each fault with its `ports`, and with the time `until` which it lasts if a later one ends it.
function readFaults(fabric) {
  const endsFault = ({kind, rate}) =>
    kind === "link-up" || (rate === 0 && (kind === "bit-errors" || kind === "mad-loss"));
  const faults = [];
  for (const given of data.faults) {
    const node = fabric.nodes[given.node];
    const where = given.port === null ? node.name : `${node.name}:${given.port}`;
    const begun = endsFault(given) && faults.find((fault) =>
      fault.where === where && fault.until === Infinity && fault.every === given.every &&
          fault.kind === given.kind.replace("link-up", "link-down"));
    if (begun) {
      begun.until = given.at;
    } else {
      faults.push({
        ...given, node, where, isWholeNode: given.port === null,
        briefly: given.port === null ? node.brief : `${node.brief}:${given.port}`,
        ports: given.port === null ? node.ports.flat() : [node.ports[given.port]].filter(Boolean),
        until: endsFault(given) || given.kind === "reset" ? given.at : Infinity,
        hasStruck: given.at <= data.warmup + data.duration,
      });
    }
  }
  return faults;
}

function faultTable(faults, link) {
  const when = ({at, until, every, repeat, hasStruck}) => [
    until > at ? `from ${readable(at)}` : `at ${readable(at)}`,
    until > at && until < Infinity ? ` to ${readable(until)}` : "",
    every > 0 ? `, every ${readable(every)}` : "", repeat ? `, ${withCommas(repeat)} times` : "",
    !hasStruck ? ", which is after the run" : at < data.warmup ? ", first in the warm-up" : "",
  ].join("");
  return table("Faults", ["Kind", "Where", "When, from the start of the traffic"], 3,
               faults.map((fault) => [
                 fault.kind + (fault.rate > 0 ? `, rate ${fault.rate.toExponential()}` : ""),
                 link(fault.node, fault.where), when(fault)]));
}

// The spans of a fault that touch the time from `from` to `to`. Too many become one.
function faultSpans({at, until, every, repeat}, from, to) {
  if (every === 0 || until === Infinity) {
    return at <= to && until >= from ? [[at, until]] : [];
  }
  const first = Math.max(Math.ceil((from - until) / every), 0);
  const last = Math.min(Math.floor((to - at) / every), (repeat ?? Infinity) - 1);
  return last - first >= MOST_STRIKES_MARKED ? [[at + first * every, until + last * every]]
      : Array.from({length: last - first + 1},
                   (_, strike) => [at, until].map((time) => time + (first + strike) * every));
}

// A Chart.js plugin for an axis that runs from `least` to `most`, and whose 0 is at `origin`.
function faultMarks(faults, least, most, origin = 0) {
  const marks = faults.filter(({hasStruck}) => hasStruck).map((fault) => ({
    text: `${fault.kind} ${fault.briefly}`,
    spans: faultSpans(fault, origin + least, origin + most)
        .map((span) => span.map((time) => time - origin)),
  })).filter(({spans}) => spans.length > 0);
  return {
    id: "faultMarks",
    marks,
    afterDatasetsDraw({ctx, chartArea: {top, bottom, right}, scales: {x}}) {
      const pixel = (time) => x.getPixelForValue(Math.min(Math.max(time, least), most));
      ctx.save();
      Object.assign(ctx, {fillStyle: FAULT_COLOUR, font: LABEL_FONT, textBaseline: "middle"});
      for (const [from, to] of marks.flatMap(({spans}) => spans)) {
        ctx.globalAlpha = 0.08 / Math.sqrt(marks.length);
        ctx.fillRect(pixel(from), top, pixel(to) - pixel(from), bottom - top);
        ctx.globalAlpha = 1;
        if (from >= least) {
          ctx.beginPath();
          ctx.moveTo(pixel(from), top);
          ctx.lineTo(pixel(from), bottom);
          strokeWithHalo(ctx, FAULT_COLOUR, 1);
        }
      }
      marks.slice(0, MOST_MARKS_NAMED).forEach(({text, spans: [[from]]}, line) => {
        const width = textWidth(text) + 8;
        drawTag(ctx, text, FAULT_COLOUR,
                {x: Math.min(pixel(from), right - width), y: bottom - 20 - line * 17, width});
      });
      ctx.restore();
    },
  };
}

// Shortens a set of names to the parts that tell them apart.

const WORD = /[\p{L}\p{N}]+/gu;
const allDiffer = (texts) => new Set(texts).size === texts.length;

// "leaf7" and "leaf12" give "7" and "12". A number is never split.
function withoutSharedEnds(words) {
  let parts = words.map((word) => word.match(/\d+|\D+/g));
  for (const [end, rest] of [[0, [1]], [-1, [0, -1]]]) {
    while (parts.every((own) => own.length > 1 && own.at(end) === parts[0].at(end))) {
      parts = parts.map((own) => own.slice(...rest));
    }
  }
  return parts.map((own) => own.join(""));
}

// Four ever shorter forms of names that have the same punctuation, and so as many words.
function formsOfFamily(names) {
  const words = names.map((name) => [...name.matchAll(WORD)]);
  const column = (at) => words.map((own) => own[at][0]);
  const varying = [...words[0].keys()].filter((at) => new Set(column(at)).size > 1);
  if (varying.length === 0) {
    return Array(4).fill(names);
  }
  const joined = (columns) => names.map((_, row) => columns.map((own) => own[row]).join(" "));
  const middles = names.map((name, row) => {
    const [first, last] = [words[row][varying[0]], words[row][varying.at(-1)]];
    return name.slice(first.index, last.index + last[0].length);
  });
  const trimmed = varying.map((at) => withoutSharedEnds(column(at)));
  const needed = trimmed.reduce((kept, own) => {
    const without = kept.filter((other) => other !== own);
    return without.length > 0 && allDiffer(joined(without)) ? without : kept;
  }, trimmed);
  return [middles, joined(varying.map(column)), joined(trimmed), joined(needed)];
}

// Lists of labels for `names`, from the names themselves to the shortest. In each, all differ.
function labelForms(names) {
  const forms = [[], [], [], []];
  for (const [, places] of groupBy(names.keys(), (at) => names[at].replace(WORD, "w"))) {
    formsOfFamily(places.map((at) => names[at])).forEach((labels, form) =>
      places.forEach((at, member) => (forms[form][at] = labels[member])));
  }
  return [names, ...forms.filter(allDiffer)];
}

// The longest labels that `fit`. One in ten may be an oddity that does not.
function fittingLabels(forms, fits) {
  return forms.find((labels) => labels.filter(fits).length >= labels.length * 0.9);
}

// Labels of at most `most` characters.
function briefLabels(names, most) {
  const forms = labelForms(names);
  return (fittingLabels(forms, (label) => label.length <= most) ?? forms.at(-1))
      .map((label) => shortened(label, most));
}

const LABEL_FONT = "11px system-ui, sans-serif";
const LABEL_HEIGHT = 10;
const ruler = Object.assign(document.createElement("canvas").getContext("2d"), {font: LABEL_FONT});
const textWidth = (text) => ruler.measureText(text).width;

// Gives each node the `label` that fits in `room` pixels. If too few would fit, none gets one.
function labelNodes(nodes, room) {
  const fits = (label) => textWidth(label) <= room;
  const forms = labelForms(nodes.map(({name}) => name));
  const labels = fittingLabels(forms, fits) ?? (room > 60 ? forms.at(-1) : undefined);
  nodes.forEach((node, at) => {
    node.label = labels?.[at];
    for (let most = 60; node.label && !fits(node.label); --most) {
      node.label = most > 2 ? shortened(labels[at], most) : undefined;
    }
  });
  return labels !== undefined;
}

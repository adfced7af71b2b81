// The script of a flame graph. It draws the frames again from the tables in the picture's metadata, which
// also hold the frames that were too narrow to draw. Names reach it only as XML text, and leave it only
// through textContent, so none can become markup.
const $ = id => document.getElementById(id), page = document.documentElement;
const lines = id => $(id).textContent.split('\n').slice(1, -1);
const [first, row, deepest] = ['top', 'row', 'deepest'].map(key => +page.dataset[key]);
const names = lines('names'), programs = lines('programs'), colours = lines('colours'), path = [];
const nodes = lines('tree').map(line => {
  const [depth, name, program, start, total, self] = line.split(' ').map(Number);
  return path[depth] = {depth, name, program, start, total, self, parent: path[depth - 1]};
});
const whole = nodes[0].total || 1, unit = page.dataset.unit;
let zoomed = nodes[0], matches = [];

function show(weight) {
  if (unit != 'nanoseconds') return weight.toLocaleString('en') + ' ' + unit;
  const step = [1e3, 1e6, 1e9].filter(size => weight >= size).length;
  return +(weight / 1000 ** step).toPrecision(3) + ' ' + ['ns', 'us', 'ms', 's'][step];
}
const share = weight => `${show(weight)}, ${(100 * weight / whole).toFixed(2)}%`;
const cut = (text, most) => text.length > most ? text.slice(0, most - 2) + '..' : text;
const describe = (node, most) =>
  `${cut(names[node.name], most)} (${share(node.total)}; self ${show(node.self)}) ${programs[node.program]}`;

function add(parent, tag, attributes, text = '') {
  const element = parent.appendChild(document.createElementNS(page.namespaceURI, tag));
  for (const key in attributes) element.setAttribute(key, attributes[key]);
  element.textContent = text;
  return element;
}

function drawFrame(node, left, width, kind) {
  const frame = add($('frames'), 'svg', {x: 100 * left + '%', y: first + row * node.depth, height: row,
    width: 100 * width + '%', class: matches[node.name] ? 'match' : kind});
  const room = Math.floor((width * innerWidth - 4) / 6.6);
  add(frame, 'title', {}, describe(node, 1000));
  add(frame, 'rect', {width: '100%', height: row, fill: colours[node.program]});
  if (room > 3) add(frame, 'text', {x: 3, y: 12.5}, cut(names[node.name], room));
  frame.onclick = () => draw(node);
  frame.onmouseover = () => $('details').textContent = describe(node, 120);
}

function draw(target = zoomed) {
  let depth = (zoomed = target).depth;
  $('frames').replaceChildren();
  for (let caller = target.parent; caller; caller = caller.parent) drawFrame(caller, 0, 1, 'caller');
  drawFrame(target, 0, 1, '');
  for (let i = nodes.indexOf(target) + 1; nodes[i]?.depth > target.depth; i++) {
    const node = nodes[i], width = node.total / target.total;
    if (width * innerWidth < .5 || node.depth > target.depth + deepest) continue;
    drawFrame(node, (node.start - target.start) / target.total, width, '');
    depth = Math.max(depth, node.depth);
  }
  page.setAttribute('height', first + row * (depth + 2));
  $('reset').setAttribute('visibility', target.depth ? 'visible' : 'hidden');
}

function search() {
  const text = $('search').value;
  let pattern, sum = 0, inside = Infinity;
  try { pattern = new RegExp(text); } catch { /* no regular expression, so only text */ }
  matches = names.map((name, i) => i && text && (name.includes(text) || pattern?.test(name)));
  for (const node of nodes) {
    if (node.depth > inside) continue;
    inside = matches[node.name] ? node.depth : Infinity;
    sum += matches[node.name] ? node.total : 0;
  }
  $('matched').textContent = text && 'Matched: ' + share(sum);
  draw();
}

$('search').oninput = search;
$('reset').onclick = () => draw(nodes[0]);
onresize = () => draw();
onkeydown = event => {
  if (event.key == 'Escape') {
    [zoomed, $('search').value] = [nodes[0], ''];
    search();
  } else if (event.key == 'f' && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    $('search').focus();
  }
};
draw();

// The script of a flame graph. It draws the frames again from the tables in the picture's metadata, which
// also hold the frames that were too narrow to draw. Names reach it only as XML text, and leave it only
// through textContent, so none can become markup.
const $ = id => document.getElementById(id), page = document.documentElement;
const lines = id => $(id).textContent.split('\n').slice(1, -1);
const [first, row, deepest] = ['top', 'row', 'deepest'].map(key => +page.dataset[key]);
const names = lines('names'), programs = lines('programs'), colours = lines('colours'), path = [];
const labels = names.map(name => [name]); // each name, and then ever shorter forms of it
for (const line of lines('labels')) labels[parseInt(line)].push(line.slice(line.indexOf('=') + 1));
const nodes = lines('tree').map(line => {
  const [depth, name, program, start, total, self, inlined, growth, before, gone] = line.split(' ').map(Number);
  const node = {depth, name, program, start, total, self, inlined, growth, before, gone, parent: path[depth - 1],
    children: []};
  node.parent?.children.push(node);
  return path[depth] = node;
});
const whole = +page.dataset.whole || 1, unit = page.dataset.unit, isComparison = nodes[0].growth !== undefined;
let root = nodes[0], zoomed = root, matches = [];

// In the inverted view a frame stands for some stacks, each as [frame, weight, growth]: its children are the callers of
// those frames. There can be far more of them than in the tree, so they are made only when they are drawn.
const own = (node, key) => node.children.reduce((rest, child) => rest - child[key], node[key]);
const invertedRoot = {...nodes[0], total: whole, children: null, stacks: nodes.slice(1).filter(node => !node.gone)
  .map(node => [{parent: node}, own(node, 'total'), own(node, 'growth')]).filter(([, weight]) => weight > 0)};

function callersOf(callee) {
  const callers = new Map(), depth = callee.depth + 1;
  for (const [{parent}, weight, growth] of callee.stacks) {
    if (!parent.depth) continue;
    const key = `${parent.name} ${parent.program}`;
    if (!callers.has(key))
      callers.set(key, {...parent, depth, total: 0, growth: 0, before: -1, parent: callee, children: null, stacks: []});
    callers.get(key).total += weight;
    callers.get(key).growth += growth;
    callers.get(key).stacks.push([parent, weight, growth]);
  }
  let start = callee.start;
  const heaviestFirst = [...callers.values()].sort((a, b) => b.total - a.total);
  for (const caller of heaviestFirst) [caller.start, start] = [start, start + caller.total];
  return heaviestFirst;
}

function show(weight) {
  if (unit != 'nanoseconds') return weight.toLocaleString('en') + ' ' + unit;
  const step = [1e3, 1e6, 1e9].filter(size => weight >= size).length;
  return +(weight / 1000 ** step).toPrecision(3) + ' ' + ['ns', 'us', 'ms', 's'][step];
}
const share = weight => `${show(weight)}, ${(100 * weight / whole).toFixed(2)}%`;
const cut = (text, most) => text.length > most ? text.slice(0, most - 2) + '..' : text;
const fit = (name, most) => labels[name].find(label => label.length <= most) ?? cut(labels[name].at(-1), most);

function describe(node, name) {
  if (node.gone) return `${name} (${show(node.total)} gone) ${programs[node.program]}`;
  let text = share(node.depth ? node.total : whole) + (node.stacks ? '' : '; self ' + show(node.self));
  if (node.before > 0) text += '; was ' + show(node.before);
  if (node.growth) text += `; ${node.growth > 0 ? 'grew' : 'shrank'} by ${show(Math.abs(node.growth))}`;
  return `${name} (${text}) ${programs[node.program]}${node.inlined ? ' inlined' : ''}`;
}

// The same as changed_frame_colour().
function colourOf(node) {
  if (!isComparison) return colours[node.program];
  const larger = Math.max(node.total - (node.gone ? 0 : Math.min(node.growth, 0)), 1);
  const depth = Math.sqrt(Math.min(Math.abs(node.growth) / larger, 1));
  return depth < .1 ? '#e2e2e2' : `hsl(${node.growth > 0 ? 4 : 212},85%,${92 - 30 * depth}%)`;
}

function add(parent, tag, attributes, text = '') {
  const element = parent.appendChild(document.createElementNS(page.namespaceURI, tag));
  for (const key in attributes) element.setAttribute(key, attributes[key]);
  element.textContent = text;
  return element;
}

function drawFrame(node, left, width, kind) {
  const frame = add($('frames'), 'svg', {x: 100 * left + '%', y: first + row * node.depth, height: row,
    width: 100 * width + '%', class: matches[node.name] ? 'match' : kind + (node.inlined ? ' inlined' : '')});
  const room = Math.floor((width * innerWidth - 4) / 6.6);
  add(frame, 'title', {}, describe(node, names[node.name]));
  add(frame, 'rect', {width: '100%', height: row, fill: colourOf(node)});
  if (room > 3) add(frame, 'text', {x: 3, y: 12.5}, fit(node.name, room));
  frame.onclick = () => draw(node);
  frame.onmouseover = () => $('details').textContent = describe(node, fit(node.name, 120));
}

function draw(target = zoomed) {
  let depth = (zoomed = target).depth;
  $('frames').replaceChildren();
  for (let caller = target.parent; caller; caller = caller.parent) drawFrame(caller, 0, 1, 'caller');
  drawFrame(target, 0, 1, '');
  const childrenOf = node => (node.children = node.children || callersOf(node)).slice().reverse();
  for (const waiting = childrenOf(target); waiting.length;) {
    const node = waiting.pop(), width = node.total / target.total;
    if (width * innerWidth < .5 || node.depth > target.depth + deepest) continue;
    drawFrame(node, (node.start - target.start) / target.total, width, '');
    depth = Math.max(depth, node.depth);
    for (const child of childrenOf(node)) waiting.push(child);
  }
  $('invert').textContent = root.stacks ? 'Callers first' : 'Callees first';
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
$('reset').onclick = () => draw(root);
$('invert').onclick = () => {
  draw(root = root.stacks ? nodes[0] : invertedRoot);
  $('details').textContent = root.stacks ? 'Functions by their own weight, above their callers.' : 'Callers are above their callees.';
};
onresize = () => draw();
onkeydown = event => {
  if (event.key == 'Escape') {
    [zoomed, $('search').value] = [root, ''];
    search();
  } else if (event.key == 'f' && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    $('search').focus();
  }
};
draw();

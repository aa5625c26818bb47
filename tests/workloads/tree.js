// Spends its time in code that V8 generates: calls, objects, arrays and a map.
function build(depth) {
  return depth === 0 ? null : {left: build(depth - 1), right: build(depth - 1), depth};
}
function weigh(node) {
  return node === null ? 0 : node.depth + weigh(node.left) + weigh(node.right);
}

const table = new Map();
for (let round = 0; round < 400; round++) {
  const numbers = Array.from({length: 5000}, (_, index) => (index * 7919 + round) % 1009);
  for (const number of numbers) table.set(number, (table.get(number) ?? 0) + 1);
  table.set(round, weigh(build(15)));
}
console.log(table.size);

// Makes V8 compile, deoptimise and discard code, run a regular expression and overflow its stack.
function add(left, right) {
  return left + right;
}
function descend(depth) {
  return descend(depth + 1) + 1;
}

let sum = 0;
for (let i = 0; i < 3000000; i++) sum = add(sum, i) % 1000003;
for (let i = 0; i < 200; i++) sum += new Function("x", `return x * ${i}`)(2);
console.log(add("sum ", sum), "ab".repeat(5000).match(/(a|b)b/g).length);
try {
  descend(0);
} catch (error) {
  console.log(error.name);
}
setTimeout(() => {
  console.log("timer");
  process.exit(5);
}, 10);

// Spends its time in code that V8 generates, in the way that the argument names.
function numeric() {
  const size = 200;
  const matrix = (seed) => Float64Array.from({length: size * size}, (_, at) => (at * seed) % 7);
  const [left, right, product] = [matrix(3), matrix(5), matrix(0)];
  for (let round = 0; round < 60; round++) multiply(left, right, product, size);
  return product[size + 1];
}
function multiply(left, right, product, size) {
  for (let row = 0; row < size; row++)
    for (let step = 0; step < size; step++)
      for (let column = 0; column < size; column++)
        product[row * size + column] += left[row * size + step] * right[step * size + column];
}

function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

console.log({numeric, calls: () => fibonacci(40)}[process.argv[2]]());

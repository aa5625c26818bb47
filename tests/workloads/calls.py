"""Calls of functions, methods and generators for the Python interpreter."""


class Counter:
    def __init__(self):
        self.total = 0

    def add(self, amount):
        self.total += amount


def fibonacci(number):
    return number if number < 2 else fibonacci(number - 1) + fibonacci(number - 2)


counter = Counter()
for square in map(lambda number: number * number, (number for number in range(2_000_000))):
    counter.add(square)
print(fibonacci(32), counter.total)

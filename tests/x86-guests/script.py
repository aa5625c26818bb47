"""Work that depends on hashes of strings, on addresses, and on libc's string routines."""

import json
import re

words = {str(number * number)[::-1] * (number % 40) for number in range(2000)}
objects = {object() for _ in range(2000)}
text = json.dumps({word: len(word) for word in words})
print(len(objects), len(re.findall("[1-3]+7", text)), sorted(json.loads(text))[-1])

"""Work that depends on the interpreter's random hash seed, as does the order that is printed."""
words = {f"word{number}" for number in range(5000)}
groups = {}
for word in words:
    groups.setdefault(hash(word) % 97, []).append(word)
print(*[max(group) for group in groups.values()][:8])

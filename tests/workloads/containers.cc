// Template-heavy input for the compiler workload; run by itself, it is allocation-heavy.
#include <cstdio>
#include <map>
#include <regex>
#include <string>
#include <vector>

int main() // NOLINT(bugprone-exception-escape): ending the benchmark is the right response
{
    std::map<std::string, std::vector<int>> table;
    const std::regex digits("[0-9]+7");
    long hits = 0;
    for (int i = 0; i < 1000000; i++) {
        const std::string key = "a key too long for the inline buffer " + std::to_string(i % 5000);
        table[key].push_back(i);
        if (i % 7 == 0)
            table.erase(key);
        if (i % 50 == 0)
            hits += std::regex_search(key, digits);
    }
    std::printf("%zu %ld\n", table.size(), hits);
}

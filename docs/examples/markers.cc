// c++ -O2 $(pkg-config --cflags detshim) markers.cc -o markers && detshim run -- ./markers
#include <detshim.h>

#include <algorithm>
#include <cstdio>
#include <vector>

static void sort_numbers(std::vector<int> &numbers)
{
    DETSHIM_SCOPE("sort");
    std::sort(numbers.begin(), numbers.end());
}

int main()
{
    DETSHIM_SCOPE("work");
    std::vector<int> numbers;
    for (int round = 0; round < 3; round++) {
        numbers.clear();
        for (int at = 0; at < 1000; at++)
            numbers.push_back(at * 7919 % 1000);
        detshim_mark("filled");
        sort_numbers(numbers);
    }
    std::printf("%d\n", numbers.back());
}

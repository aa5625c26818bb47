/* Every form of `new` that cannot be satisfied calls the new-handler, which allocates and at last
 * throws or gives up. The forms that succeed honour their alignment. */
#include "tests/hosts/host.h"

#include <new>

static volatile size_t impossible = SIZE_MAX / 4;
static void *volatile result;
static int attempts;

struct GaveUp : std::bad_alloc {
};

static void throw_on_third_attempt()
{
    churn(10);
    if (++attempts == 3)
        throw GaveUp();
}

static void resign()
{
    attempts++;
    std::set_new_handler(nullptr);
}

template <typename Exception> static bool throws(void (*handler)(), void *(*allocate)())
{
    attempts = 0;
    std::set_new_handler(handler);
    try {
        result = allocate();
    } catch (const Exception &) {
        return true;
    }
    return false;
}

int main()
{
    constexpr std::align_val_t wide{256};
    void *(*const forms[])() = {[] { return operator new(impossible); },
                                [] { return operator new[](impossible); },
                                [] { return operator new(impossible, wide); },
                                [] { return operator new[](impossible, wide); }};
    for (const auto form : forms) {
        CHECK(throws<GaveUp>(throw_on_third_attempt, form) && attempts == 3);
        CHECK(throws<std::bad_alloc>(resign, form) && attempts == 1);
    }
    CHECK(!throws<GaveUp>(throw_on_third_attempt,
                          [] { return operator new(impossible, std::nothrow); }));
    CHECK(!result && attempts == 3);
    result = operator new(0, wide);
    CHECK(result && reinterpret_cast<uintptr_t>(result) % 256 == 0);
    operator delete(result, wide);
    puts("ok");
}

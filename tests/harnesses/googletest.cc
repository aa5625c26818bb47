#include "tests/harnesses/work.h"

#include <gtest/gtest.h>
#include <thread>

#ifdef CROWDED
TEST(Plain, added)
{
    allocate_blocks();
}
#endif

TEST(Plain, heap)
{
    allocate_blocks();
}

TEST(Plain, growing)
{
    growing_loop();
}

TEST(Plain, lazy)
{
    static bool ready;
    spin(ready ? 1000 : 1000000);
    ready = true;
}

TEST(Plain, elsewhere_thread)
{
    std::thread([] { spin(1000000); }).join();
}

TEST(Plain, wants_variable)
{
    ASSERT_NE(getenv("SUITE_INPUT"), nullptr);
}

TEST(Plain, skipped)
{
    GTEST_SKIP();
}

TEST(Plain, DISABLED_never)
{
    FAIL();
}

class Fixture : public testing::TestWithParam<uint64_t>
{
    void SetUp() override
    {
        spin(100000);
    }

    void TearDown() override
    {
        spin(100000);
    }
};

TEST_F(Fixture, steady)
{
    spin(1000);
}

TEST_P(Fixture, rounds)
{
    spin(GetParam());
}
INSTANTIATE_TEST_SUITE_P(Sizes, Fixture, testing::Values(1000, 3000));

template <typename Element> class Typed : public testing::Test
{
};
using Elements = testing::Types<int32_t, double>;
TYPED_TEST_SUITE(Typed, Elements, );

TYPED_TEST(Typed, steady)
{
    spin(1000);
}

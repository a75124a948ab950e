#include "runtime/arena.h"

#include <gtest/gtest.h>

#include <random>

namespace thaw::runtime {
namespace {

TEST(Arena, LeavesNoGapWhereTheOrderOfTheRunWould) {
  // In order, the third block finds the first one's place too small.
  const std::vector<Lifetime> blocks{{64, 0, 1}, {64, 1, 2}, {128, 2, 3}};
  EXPECT_EQ(lay_out(blocks).arena_bytes, 192);
}

TEST(Arena, BlocksThatLiveTogetherNeverOverlap) {
  std::minstd_rand random;
  std::vector<Lifetime> blocks(1500);
  for (size_t step = 0; step < blocks.size(); ++step) blocks[step] = {random() % 5000, step, step + random() % 20};
  const Offsets offsets = lay_out(blocks);
  const auto end = [&](size_t i) { return offsets.of_block[i] + blocks[i].bytes; };
  for (size_t a = 0; a < blocks.size(); ++a) {
    ASSERT_EQ(offsets.of_block[a] % 64, 0);
    ASSERT_LE(end(a), offsets.arena_bytes);
    for (size_t b = a + 1; b < blocks.size() && blocks[b].first <= blocks[a].last; ++b) {
      ASSERT_LE(std::min(end(a), end(b)), std::max(offsets.of_block[a], offsets.of_block[b])) << a << " and " << b;
    }
  }
}

}  // namespace
}  // namespace thaw::runtime

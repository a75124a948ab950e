#include "frontends/tensorflow/formats/checkpoint.h"

#include <gtest/gtest.h>

#include "core/tensor.h"
#include "frontends/tensorflow/formats/sorted_table.h"
#include "io/file.h"
#include "support/files.h"
#include "support/tables.h"

// data/make_checkpoints.py writes the files.

namespace thaw::tf {
namespace {

void expect_saved_values(const Checkpoint& checkpoint) {
  EXPECT_EQ(checkpoint.keys(), (std::vector<std::string>{"plain", "scope/table", "step", "words"}));
  EXPECT_TRUE(identical(checkpoint.read("plain"), Tensor({2, 3}, std::vector<float>{0, 1, 2, 3, 4, 5})));
  EXPECT_TRUE(identical(checkpoint.read("step"), scalar_tensor<int64_t>(-7)));
  EXPECT_TRUE(identical(checkpoint.read("words"), vector_tensor<std::string>({"", "ab", std::string(200, 'c')})));
  EXPECT_TRUE(identical(checkpoint.read("scope/table"), converted(Tensor({2, 130}, iota(260)), DType::Int32)));
}

TEST(Checkpoint, ReadsBothVersionsShardedAndSlicedUnderAnyOfTheirNames) {
  for (const char* name : {"v1", "v1_sharded", "v1_sharded-00001-of-00002", R"(v1_sharded-?????-of-00002)", "v2",
                           "v2.index", "v2.meta", "v2_sharded", "v2_sharded.data-00001-of-00002"}) {
    SCOPED_TRACE(name);
    expect_saved_values(Checkpoint(test_data(name)));
  }
}

TEST(Checkpoint, FindsTheOnlyOneOfAFolder) {
  for (const char* name : {"v1", "v1_sharded-", "v2_sharded."}) {
    const ScratchFolder folder;
    for (const auto& file : std::filesystem::directory_iterator(test_data(""))) {
      const std::string found = file.path().filename();
      if (found == name || (name != std::string("v1") && found.starts_with(name)))
        std::filesystem::copy(file, folder.path());
    }
    expect_saved_values(Checkpoint(folder.path()));
  }
  EXPECT_TRUE(refuses([] { Checkpoint(test_data("")).keys(); }, "several checkpoints"));
}

TEST(Checkpoint, NamesWhatIsMissingOrCorrupt) {
  const ScratchFolder folder;
  std::filesystem::copy(test_data(""), folder.path());
  EXPECT_TRUE(refuses([&] { Checkpoint(folder / "v3").keys(); }, "v3.index is missing"));
  EXPECT_TRUE(refuses([&] { Checkpoint(folder / "v2").read("other"); }, "no variable 'other'"));
  std::filesystem::remove(folder / "v1_sharded-00001-of-00002");
  EXPECT_TRUE(refuses([&] { Checkpoint(folder / "v1_sharded").keys(); }, "v1_sharded-00001-of-00002: No such file"));

  const auto data = folder / "v2.data-00000-of-00001";
  const auto read = [&] { Checkpoint(folder / "v2").read("plain"); };
  io::write_file(data, std::string(2000, 'x'));
  EXPECT_TRUE(refuses(read, "the checksum is wrong"));
  io::write_file(data, "short");
  EXPECT_TRUE(refuses(read, "truncated"));
  io::write_file(data, "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_TRUE(refuses(read, "Git LFS pointer"));
  std::filesystem::remove(data);
  EXPECT_TRUE(refuses(read, "'plain': " + data.string() + ": No such file"));
}

TEST(Checkpoint, AChangedByteNeverGivesAWrongValue) {
  const ScratchFolder folder;
  std::filesystem::copy(test_data(""), folder.path());
  for (const char* name : {"v1", "v2.index", "v2.data-00000-of-00001"}) {
    const std::string original = io::read_file(folder / name);
    int refusals = 0;
    for (size_t at = 0; at < original.size(); at += 7) {
      std::string changed = original;
      changed[at] ^= 0x41;
      io::write_file(folder / name, changed);
      try {
        expect_saved_values(Checkpoint(folder / name));
      } catch (const Error&) {
        ++refusals;
      }
    }
    EXPECT_GT(refusals, 0) << name;
    io::write_file(folder / name, original);
  }
}

// Early releases of TensorFlow compressed their tables.
TEST(SortedTable, ReadsBlocksCompressedWithSnappy) {
  using std::string_literals::operator""s;
  const std::string one_restart = "\0\0\0\0\1\0\0\0"s;
  // 20 bytes, as 5 literal ones, 7 copies of the last, and 8 literal ones.
  const std::string packed = "\x14\x10\0\1\x08kv\x0D\1\x1C"s + one_restart;

  const ScratchFolder folder;
  io::write_file(folder / "table", table_of(packed + '\1'));
  EXPECT_EQ(SortedTable(folder / "table").find("k"), "vvvvvvvv");
}

}  // namespace
}  // namespace thaw::tf

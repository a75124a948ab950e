#include <gtest/gtest.h>

#include <csignal>
#include <numeric>

#include "core/tensor.h"
#include "io/file.h"
#include "io/numpy.h"
#include "support/files.h"

// data/make_files.py writes the files.

namespace thaw::io {
namespace {

Tensor counting() {
  std::vector<float> values(24);
  std::iota(values.begin(), values.end(), 0.0F);
  return {{2, 3, 4}, values};
}

TEST(Numpy, ReadsEveryOrderEndiannessAndVersion) {
  const Tensors arrays = read_npz(test_data("arrays.npz"));
  for (const char* key : {"scope/plain:0", "fortran", "big_endian"}) {
    EXPECT_TRUE(identical(arrays.at(key), counting())) << key;
  }
  EXPECT_TRUE(identical(arrays.at("big_endian_complex"), vector_tensor<std::complex<float>>({{1, 2}})));
  EXPECT_TRUE(identical(arrays.at("empty"), Tensor(DType::Int64, {0, 3})));
  EXPECT_TRUE(identical(arrays.at("clé"), scalar_tensor(true)));
  EXPECT_TRUE(identical(decode_npy(read_file(test_data("version3.npy"))), counting()));
}

TEST(Numpy, ReadsStrings) {
  const Tensors arrays = read_npz(test_data("arrays.npz"));
  EXPECT_TRUE(identical(arrays.at("bytes"), vector_tensor<std::string>({"a", "", {"b\0c", 3}})));
  EXPECT_TRUE(identical(arrays.at("unicode"), vector_tensor<std::string>({"été", "€", "\U0001f600"})));
  EXPECT_TRUE(identical(arrays.at("binary"), scalar_tensor(std::string("a\0b\0\0", 5))));
}

TEST(Numpy, ReadsBackWhatItWrote) {
  const ScratchFolder folder;
  Tensors arrays = read_npz(test_data("arrays.npz"));
  arrays["a/..odd.npy"] = converted(counting(), DType::Float16);
  write_npz(folder / "out.npz", arrays);
  const Tensors again = read_npz(folder / "out.npz");
  EXPECT_EQ(again.size(), arrays.size());
  for (const auto& [key, tensor] : arrays) EXPECT_TRUE(identical(again.at(key), tensor)) << key;
  EXPECT_TRUE(identical(decode_npy(encode_npy(converted(counting(), DType::BFloat16))), counting()));

  write_npz(folder / "out.npz", {});
  EXPECT_TRUE(read_npz(folder / "out.npz").empty());
}

TEST(Numpy, RefusesEveryTruncation) {
  const std::string bytes = encode_npy(counting());
  for (size_t size = 0; size < bytes.size(); ++size) EXPECT_THROW(decode_npy(bytes.substr(0, size)), Error) << size;
}

TEST(Numpy, NamesWhatIsWrong) {
  const ScratchFolder folder;
  EXPECT_TRUE(refuses([] { decode_npy(read_file(test_data("pickled.npy"))); }, "the array holds pickled"));
  EXPECT_TRUE(refuses([] { read_npz(test_data("version3.npy")); }, "single .npy"));
  EXPECT_TRUE(refuses([&] { read_npz(folder / "absent.npz"); }, "absent.npz: No such file"));

  write_npz(folder / "a.npz", {{"x", counting()}});
  std::string archive = read_file(folder / "a.npz");
  write_file(folder / "a.npz", archive.substr(0, 200));
  EXPECT_TRUE(refuses([&] { read_npz(folder / "a.npz"); }, "truncated"));
  archive[200] ^= 1;
  write_file(folder / "a.npz", archive);
  EXPECT_TRUE(refuses([&] { read_npz(folder / "a.npz"); }, "'x': the entry is corrupt"));
  write_file(folder / "a.npz", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_TRUE(refuses([&] { read_npz(folder / "a.npz"); }, "Git LFS pointer"));
}

TEST(File, AFailedWriteLeavesTheOldFileAndNothingElse) {
  const ScratchFolder folder;
  write_file(folder / "out.npz", "old");
  EXPECT_THROW(write_npz(folder / "out.npz", {{"a", counting()}, {"b", Tensor()}}), Error);
  EXPECT_EQ(read_file(folder / "out.npz"), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
  EXPECT_TRUE(refuses([&] { write_file(folder / "absent/out.npz", ""); }, "cannot write"));
}

FileWriter writing(const std::string& content) {
  return [content](const std::filesystem::path& file) { write_file(file, content); };
}

TEST(File, APairIsReplacedTogetherOrNotAtAll) {
  const ScratchFolder folder;
  const auto replace = [&](const FileWriter& first, const FileWriter& second) {
    replace_pair(folder / "m.xml", first, folder / "m.bin", second);
  };
  const auto both = [&] { return read_file(folder / "m.xml") + read_file(folder / "m.bin"); };
  replace(writing("a"), writing("b"));
  replace(writing("c"), writing("d"));
  EXPECT_EQ(both(), "cd");

  // The last step fails, when the companion has taken its place already.
  std::filesystem::path first;
  EXPECT_TRUE(refuses([&] { replace([&](const auto& file) { first = file; }, [&](const auto&) { remove(first); }); },
                      "cannot write"));
  EXPECT_EQ(both(), "cd");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 2);

  EXPECT_EXIT(replace(writing("e"), [](const auto&) { std::raise(SIGKILL); }), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(both(), "cd");
}

TEST(File, WritesThroughALink) {
  const ScratchFolder folder;
  write_file(folder / "real", "old");
  std::filesystem::create_symlink("real", folder / "link");
  write_file(folder / "link", "new");
  EXPECT_EQ(read_file(folder / "real"), "new");
}

}  // namespace
}  // namespace thaw::io

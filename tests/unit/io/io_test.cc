#include <gtest/gtest.h>

#include <csignal>
#include <numeric>

#include "core/tensor.h"
#include "io/file.h"
#include "io/numpy.h"
#include "io/picture.h"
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

int distance_from_ramp(const Tensor& picture) {
  EXPECT_EQ(picture.shape(), (Shape{13, 21, 3}));
  int worst = 0;
  for (int i = 0; i < picture.size(); ++i) {
    const std::array<int, 3> wanted = {8 * (i / 3 % 21), 16 * (i / 63), 100};
    worst = std::max(worst, std::abs(picture.data<std::uint8_t>()[i] - wanted[i % 3]));
  }
  return worst;
}

TEST(Picture, DecodesEachFormatToRgb) {
  EXPECT_EQ(distance_from_ramp(read_picture(test_data("ramp.bmp"))), 0);
  for (const char* name : {"ramp.jpg", "progressive.jpg", "cmyk.jpg"}) {
    EXPECT_LE(distance_from_ramp(read_picture(test_data(name))), 3) << name;
  }
  EXPECT_EQ(read_picture(test_data("ramp.jpg"), {.channels = 1, .shrink = 2}).shape(), (Shape{7, 11, 1}));
}

TEST(Picture, ConvertsPngChannelsAndDepth) {
  const auto samples = [](const char* name, const PictureOptions& options) {
    return to_ints(read_picture(test_data(name), options));
  };
  EXPECT_EQ(samples("palette.png", {}), (Ints{1, 2, 3, 0, 4, 5, 6, 255}));
  EXPECT_EQ(samples("palette.png", {.channels = 3}), (Ints{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(samples("palette.png", {.channels = 3, .dtype = DType::UInt16}).back(), 6 * 257);
  EXPECT_EQ(samples("deep.png", {.dtype = DType::UInt16}), (Ints{0x1234, 0xFF00}));
  EXPECT_EQ(samples("deep.png", {.channels = 4}), (Ints{0x12, 0x12, 0x12, 255, 255, 255, 255, 255}));
}

TEST(Picture, GivesAnyChannelsFromAnyFormatOnlyIfAsked) {
  EXPECT_TRUE(refuses([] { read_picture(test_data("ramp.jpg"), {.channels = 4}); }, "no alpha"));
  const auto last_pixel = [](const char* name, int channels) {
    const Ints samples = to_ints(read_picture(test_data(name), {.channels = channels, .from_any_format = true}));
    return Ints(samples.end() - channels, samples.end());
  };
  EXPECT_EQ(last_pixel("ramp.bmp", 4), (Ints{160, 192, 100, 255}));
  EXPECT_EQ(last_pixel("ramp.bmp", 2), (Ints{172, 255}));
  EXPECT_EQ(last_pixel("ramp.jpg", 4).back(), 255);
}

TEST(Picture, PngIsLossless) {
  for (int64_t channels = 1; channels <= 4; ++channels) {
    const Tensor pixels = converted(counting(), DType::UInt8).reshaped({2, 12 / channels, channels});
    EXPECT_TRUE(identical(decode_picture(encode_png(pixels)), pixels)) << channels;
  }
}

TEST(Picture, RefusesTruncatedForeignAndHugeFiles) {
  for (const char* name : {"ramp.jpg", "progressive.jpg", "ramp.bmp", "deep.png"}) {
    const std::string bytes = read_file(test_data(name));
    for (size_t size = 0; size + 20 < bytes.size(); ++size) {
      EXPECT_THROW(decode_picture(bytes.substr(0, size)), Error) << name << " " << size;
    }
  }
  EXPECT_TRUE(refuses([] { decode_picture("GIF89a"); }, "GIF"));
  std::string jpeg = read_file(test_data("ramp.jpg"));
  jpeg.replace(jpeg.find("\xFF\xC0") + 5, 4, "\xF0\xF0\xF0\xF0");
  EXPECT_TRUE(refuses([&] { decode_picture(jpeg); }, "too large"));
}

}  // namespace
}  // namespace thaw::io

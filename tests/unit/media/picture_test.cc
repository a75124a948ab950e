#include "media/picture.h"

#include <gtest/gtest.h>

#include <array>

#include "core/tensor.h"
#include "io/file.h"
#include "support/files.h"

// data/make_files.py writes the files.

namespace thaw::media {
namespace {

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

TEST(Picture, ReadsTheFirstFrameOfGifAndWebP) {
  EXPECT_EQ(distance_from_ramp(read_picture(test_data("ramp.webp"))), 0);
  EXPECT_EQ(distance_from_ramp(read_picture(test_data("turned.webp"), {.upright = true})), 0);
  EXPECT_EQ(to_ints(read_picture(test_data("palette.gif"), {.channels = 4})), (Ints{1, 2, 3, 0, 4, 5, 6, 255}));
  for (const char* name : {"interlaced.gif", "film.gif"}) {
    const Ints levels = to_ints(read_picture(test_data(name), {.channels = 1}));
    ASSERT_EQ(levels.size(), 19 * 17);
    for (int i = 0; i < 19 * 17; ++i) ASSERT_EQ(levels[i], 3 * (i / 17) + i % 17) << name;
  }
}

TEST(Picture, NamesTheFormatsThatItDoesNotRead) {
  using namespace std::string_view_literals;
  EXPECT_TRUE(refuses([] { decode_picture("\0\0\0\30ftypheic\0\0\0\0mif1heic"sv); }, "HEIC"));
  EXPECT_TRUE(refuses([] { decode_picture("\0\0\0\30ftypmif1\0\0\0\0mif1avif"sv); }, "AVIF"));
  EXPECT_TRUE(refuses([] { decode_picture("II*\0\10\0\0\0"sv); }, "TIFF"));
}

TEST(Picture, PngIsLossless) {
  for (int64_t channels = 1; channels <= 4; ++channels) {
    const Tensor pixels = converted(Tensor({24}, iota(24)), DType::UInt8).reshaped({2, 12 / channels, channels});
    EXPECT_TRUE(identical(decode_picture(encode_png(pixels)), pixels)) << channels;
  }
}

TEST(Picture, RefusesTruncatedForeignAndHugeFiles) {
  for (const char* name : {"ramp.jpg", "progressive.jpg", "ramp.bmp", "deep.png", "ramp.webp", "interlaced.gif"}) {
    const std::string bytes = io::read_file(test_data(name));
    for (size_t size = 0; size + 20 < bytes.size(); ++size) {
      EXPECT_THROW(decode_picture(bytes.substr(0, size)), Error) << name << " " << size;
    }
  }
  EXPECT_TRUE(refuses([] { decode_picture("GIF89a"); }, "GIF"));
  std::string jpeg = io::read_file(test_data("ramp.jpg"));
  jpeg.replace(jpeg.find("\xFF\xC0") + 5, 4, "\xF0\xF0\xF0\xF0");
  EXPECT_TRUE(refuses([&] { decode_picture(jpeg); }, "too large"));
}

}  // namespace
}  // namespace thaw::media

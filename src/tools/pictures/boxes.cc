#include "tools/pictures/boxes.h"

#include <stb/stb_easy_font.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/dtype.h"

namespace thaw::tools {
namespace {

using Colour = std::array<std::uint8_t, 3>;

/// Light, so that black letters can be read on each.
constexpr std::array<Colour, 8> kColours = {{{255, 214, 0},
                                             {0, 230, 118},
                                             {64, 196, 255},
                                             {255, 128, 171},
                                             {255, 160, 64},
                                             {179, 157, 255},
                                             {0, 229, 229},
                                             {198, 255, 0}}};
constexpr size_t kLongestCaption = 40;
constexpr int64_t kCaptionHeight = 12;

class Canvas {
 public:
  explicit Canvas(Tensor& picture)
      : pixels_(picture.data<std::uint8_t>()),
        height_(picture.shape()[0]),
        width_(picture.shape()[1]),
        pen_(std::max<int64_t>((std::max(height_, width_) + 250) / 500, 1)) {}

  void draw(const Finding& finding) {
    const auto place = [](float share, int64_t size) {
      return std::llround((share > 0 ? std::min(share, 1.0F) : 0) * size);
    };
    const int64_t left = place(finding.box->left, width_);
    const int64_t top = place(finding.box->top, height_);
    const int64_t right = place(finding.box->right, width_);
    const int64_t bottom = place(finding.box->bottom, height_);
    const Colour& colour = kColours.at(static_cast<size_t>(finding.id) % kColours.size());
    const int64_t line = 2 * pen_;
    fill(left, top, right, top + line, colour);
    fill(left, bottom - line, right, bottom, colour);
    fill(left, top, left + line, bottom, colour);
    fill(right - line, top, right, bottom, colour);
    const std::string name = finding.label.empty() ? text("{}:", finding.id) : finding.label.substr(0, kLongestCaption);
    write(text("{} {:.2f}", name, finding.score), left, std::max<int64_t>(top - kCaptionHeight * pen_, 0), colour);
  }

 private:
  void fill(int64_t left, int64_t top, int64_t right, int64_t bottom, const Colour& colour) {
    for (int64_t y = std::max<int64_t>(top, 0); y < std::min(bottom, height_); ++y) {
      for (int64_t x = std::max<int64_t>(left, 0); x < std::min(right, width_); ++x)
        std::ranges::copy(colour, pixels_ + (y * width_ + x) * 3);
    }
  }

  void write(std::string caption, int64_t left, int64_t top, const Colour& ground) {
    // The font has printable ASCII only.
    std::ranges::replace_if(
        caption, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');
    const int64_t width = (stb_easy_font_width(caption.data()) + 3) * pen_;
    left = std::max<int64_t>(std::min(left, width_ - width), 0);
    fill(left, top, left + width, top + kCaptionHeight * pen_, ground);

    struct Corner {
      float x, y, z, colour;
    };
    constexpr size_t kMostStrokesInLetter = 16;
    std::vector<std::array<Corner, 4>> strokes(caption.size() * kMostStrokesInLetter);
    strokes.resize(
        stb_easy_font_print(2, 2, caption.data(), nullptr, strokes.data(), strokes.size() * sizeof strokes[0]));
    const auto scaled = [&](float position) { return std::llround(position) * pen_; };
    for (const auto& stroke : strokes) {
      fill(left + scaled(stroke[0].x), top + scaled(stroke[0].y), left + scaled(stroke[2].x), top + scaled(stroke[2].y),
           {});
    }
  }

  std::uint8_t* pixels_;
  int64_t height_;
  int64_t width_;
  /// The width of a stroke, which grows with the picture.
  int64_t pen_;
};

}  // namespace

void draw_boxes(const Findings& findings, Tensor& picture) {
  Canvas canvas(picture);
  // The best comes last, and so lies on top.
  std::for_each(findings.rbegin(), findings.rend(), [&](const Finding& finding) { canvas.draw(finding); });
}

}  // namespace thaw::tools

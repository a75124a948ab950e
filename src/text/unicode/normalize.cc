// utf8proc decomposes and composes. Since most text is normal already, it is asked only about the segments that fail
// the quick check of Unicode's annex 15.
#include "text/unicode/normalize.h"

#include <utf8proc.h>

#include <array>
#include <atomic>
#include <mutex>

#include "ops/string_kernels.h"
#include "text/unicode/properties.h"

namespace thaw::unicode {
namespace {

using CodePoints = std::vector<CodePoint>;

bool composes(Form form) { return form >= Form::Nfc; }

int combining_class(CodePoint c) {
  const int order = utf8proc_get_property(c)->combining_class;
  return order != 0 && is_assigned(c, Version::TensorFlowText) ? order : 0;
}

CodePoints decomposed(CodePoint c, Form form) {
  const bool folds = form == Form::NfkcCaseFold;
  // These are set aside for characters that are to be ignored.
  if (folds && is_within(c, {{0x2065, 0x2065}, {0xFFF0, 0xFFF8}, {0xE0000, 0xE0FFF}})) return {};
  if (!is_assigned(c, Version::TensorFlowText)) return {c};
  const int options = UTF8PROC_DECOMPOSE | (form == Form::Nfd || form == Form::Nfc ? 0 : UTF8PROC_COMPAT) |
                      (folds ? UTF8PROC_CASEFOLD | UTF8PROC_IGNORE : 0);
  std::array<CodePoint, 32> parts{};  // The longest has 18.
  const auto count =
      utf8proc_decompose_char(c, parts.data(), parts.size(), static_cast<utf8proc_option_t>(options), nullptr);
  return {parts.begin(), parts.begin() + std::clamp<utf8proc_ssize_t>(count, 0, parts.size())};
}

/// Whether it may compose with a character before it.
bool combines_backward(CodePoint c) {
  constexpr CodePoint kEndOfComposites = 0x12000;
  static const std::vector<bool> kCombines = [] {
    std::vector<bool> combines(kEndOfComposites);
    for (CodePoint composite = 0; composite < kEndOfComposites; ++composite) {
      const CodePoints parts = decomposed(composite, Form::Nfd);
      for (size_t i = 1; i < parts.size(); ++i) combines.at(parts[i]) = true;
    }
    return combines;
  }();
  return c < kEndOfComposites && kCombines[c];
}

/// Orders the marks of a decomposed segment, composes it if the form does, and appends it.
void append_normal(std::string& text, CodePoints& codes, Form form) {
  for (auto mark = codes.begin(); mark != codes.end();) {
    const auto end = std::find_if(mark + 1, codes.end(), [](CodePoint c) { return combining_class(c) == 0; });
    if (!std::ranges::is_sorted(mark, end, {}, combining_class))
      std::ranges::stable_sort(mark, end, {}, combining_class);
    mark = end;
  }
  if (composes(form)) {
    codes.resize(utf8proc_normalize_utf32(codes.data(), std::ssize(codes),
                                          static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE)));
  }
  for (const CodePoint c : codes) append_utf8(text, c);
}

/// What a form does to one character.
struct Mapping {
  /// Nothing before it can change with it or with what follows.
  bool starts_segment = true;
  /// It stays, unless it is a mark that is out of order, or one that follows changes it.
  bool is_normal = true;
  std::uint8_t order = 0;
  CodePoints parts;
  /// Its normal form, where it is a segment by itself.
  std::string alone;

  static Mapping of(CodePoint c, Form form) {
    Mapping mapping{.order = static_cast<std::uint8_t>(combining_class(c)), .parts = decomposed(c, form)};
    CodePoints codes = mapping.parts;
    const bool may_combine = codes.empty() || (composes(form) && combines_backward(codes[0]));
    mapping.starts_segment = !may_combine && combining_class(codes[0]) == 0;
    append_normal(mapping.alone, codes, form);
    mapping.is_normal = !may_combine && codes == CodePoints{c};
    return mapping;
  }
};

/// The mappings of one form, worked out a block at a time as they are met.
class Mappings {
 public:
  explicit Mappings(Form form) : form_(form) {}

  const Mapping& operator[](CodePoint c) {
    const Block* block = blocks_[c / kBlockSize].load(std::memory_order_acquire);
    return (block ? *block : add_block(c / kBlockSize))[c % kBlockSize];
  }

  /// Private use, and most ideographs. They are too many to keep.
  static bool is_inert(CodePoint c) {
    return c >= 0x3400 &&
           is_within(c, {{0x3400, 0x9FFF}, {0x20000, 0x2F7FF}, {0x2FA20, 0xDFFFF}, {0xE1000, kLastCodePoint}});
  }

 private:
  static constexpr CodePoint kBlockSize = 128;
  using Block = std::array<Mapping, kBlockSize>;

  const Block& add_block(CodePoint index) {
    const std::lock_guard lock(mutex_);
    if (const Block* added = blocks_[index].load()) return *added;
    Block& block = *owned_.emplace_back(std::make_unique<Block>());
    for (CodePoint i = 0; i < kBlockSize; ++i) block[i] = Mapping::of(index * kBlockSize + i, form_);
    blocks_[index].store(&block, std::memory_order_release);
    return block;
  }

  Form form_;
  std::vector<std::atomic<const Block*>> blocks_ =
      std::vector<std::atomic<const Block*>>(kLastCodePoint / kBlockSize + 1);
  std::mutex mutex_;
  std::vector<std::unique_ptr<Block>> owned_;
};

Mappings& mappings_of(Form form) {
  static std::array all{Mappings(Form::Nfd), Mappings(Form::Nfkd), Mappings(Form::Nfc), Mappings(Form::Nfkc),
                        Mappings(Form::NfkcCaseFold)};
  return all[static_cast<size_t>(form)];
}

class Normalizer {
 public:
  explicit Normalizer(Form form) : form_(form), mappings_(mappings_of(form)) {}

  std::string normalized(std::string_view text) {
    const auto is_plain = [folds = form_ == Form::NfkcCaseFold](unsigned char byte) {
      return byte < 0x80 && (!folds || byte < 'A' || byte > 'Z');
    };
    result_.clear();
    size_t copied = 0;
    size_t segment = 0;
    int last_order = 0;
    for (size_t position = 0; position < text.size();) {
      if (is_plain(text[position])) {
        position = std::find_if_not(text.begin() + position, text.end(), is_plain) - text.begin();
        segment = position - 1;
        last_order = 0;
        continue;
      }
      const Character c = character_at(text, position);
      const Mapping& mapping = mapping_of(c.code);
      if (mapping.starts_segment) segment = position;
      if (mapping.is_normal && (mapping.order == 0 || mapping.order >= last_order)) {
        position += c.size;
        last_order = mapping.order;
        continue;
      }
      result_ += text.substr(copied, segment - copied);
      position = copied = segment = append_segment(text, segment);
      last_order = 0;
    }
    return copied == 0 ? std::string(text) : result_.append(text.substr(copied));
  }

 private:
  const Mapping& mapping_of(CodePoint c) {
    if (c == kBroken && !composes(form_)) return replaced_;
    return c == kBroken || Mappings::is_inert(c) ? kept_ : mappings_[c];
  }

  /// Returns where the segment ends.
  size_t append_segment(std::string_view text, size_t start) {
    const Character first = character_at(text, start);
    const Mapping& head = mapping_of(first.code);
    if (&head == &kept_) result_ += text.substr(start, first.size);
    size_t end = start + first.size;
    bool is_alone = true;
    while (end < text.size()) {
      const Character c = character_at(text, end);
      const Mapping& mapping = mapping_of(c.code);
      if (mapping.starts_segment) break;
      if (std::exchange(is_alone, false)) codes_ = head.parts;
      for (const CodePoint part : mapping.parts) ops::append(codes_, part);
      end += c.size;
    }
    if (is_alone) {
      result_ += head.alone;
    } else {
      append_normal(result_, codes_, form_);
    }
    return end;
  }

  Form form_;
  Mappings& mappings_;
  Mapping kept_;
  Mapping replaced_{.is_normal = false, .parts = {kReplacement}, .alone = "\xEF\xBF\xBD"};
  CodePoints codes_;
  std::string result_;
};

}  // namespace

void Normalize::evaluate(Inputs in, Outputs out) const {
  Normalizer normalizer(form);
  ops::map_strings<std::string>(in, out, [&](const std::string& text) { return normalizer.normalized(text); });
}

}  // namespace thaw::unicode

#include "text/tokenizers/fast_sentencepiece.h"

#include "text/tokenizers/double_array.h"
#include "text/tokenizers/flat_model.h"

namespace thaw::tokenizers {
namespace {

std::string_view up_to_nul(std::string_view text) { return text.substr(0, text.find('\0')); }

class Encoder {
 public:
  explicit Encoder(const schema::UnigramEncoder& model) : model_(model) {}

  void encode(std::string_view text, std::vector<int32_t>& ids) {
    if (text.empty()) return;
    text_.assign(model_.adds_first_space() ? " " : "").append(text);
    replace_characters();
    rewrite_spaces();
    find_best_paths();
    if (paths_.back().last_start == kUnreached) return;
    const auto first = std::ssize(ids);
    for (size_t end = text_.size(); end > 0; end = paths_[end].last_start) {
      const int32_t id = paths_[end].last_id;
      ops::append(ids, id == model_.unknown_id() ? id : static_cast<int32_t>(int64_t{id} + model_.first_id()));
    }
    std::reverse(ids.begin() + first, ids.end());
  }

 private:
  static constexpr size_t kUnreached = SIZE_MAX;

  /// The best way to split the text up to some byte.
  struct Path {
    float score = 0;
    int32_t last_id = -1;
    size_t last_start = kUnreached;
  };

  void replace_characters() {
    if (model_.replaced() == nullptr || model_.replacements() == nullptr) return;
    const DoubleArray trie(span_of(model_.replaced()->units()));
    const std::string_view pool = view_of(model_.replacements());
    spare_.clear();
    for (std::string_view rest = text_; !rest.empty();) {
      size_t length = 1;
      std::optional<size_t> place;
      meter_.count(trie.for_each_prefix(rest, [&](size_t size, size_t value) {
        length = size;
        place = value;
      }));
      if (place) {
        require_sound_model(*place < pool.size());
        append_text(spare_, up_to_nul(pool.substr(*place)));
      } else {
        spare_ += rest[0];
      }
      rest.remove_prefix(length);
    }
    text_.swap(spare_);
  }

  void rewrite_spaces() {
    constexpr std::string_view kEscapedSpace = "\xE2\x96\x81";
    const auto is_space = [](char byte) { return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n'; };
    spare_.clear();
    for (auto next = text_.begin(); next != text_.end();) {
      const auto first = next++;
      if (is_space(*first) && model_.merges_spaces()) {
        next = std::find_if_not(next, text_.end(), is_space);
        if (next == text_.end()) break;
      }
      if (is_space(*first) && model_.escapes_spaces()) {
        spare_ += kEscapedSpace;
      } else {
        spare_ += next - first > 1 ? ' ' : *first;
      }
    }
    text_.swap(spare_);
  }

  void find_best_paths() {
    const DoubleArray pieces(span_of(model_.pieces()->units()));
    const std::span<const float> scores = span_of(model_.scores());
    const int32_t unknown = model_.unknown_id();
    const float unknown_score = model_.unknown_score();
    const auto offer = [&](size_t end, const Path& path) {
      if (paths_[end].last_start == kUnreached || paths_[end].score < path.score) paths_[end] = path;
    };
    require_room(text_.size() * sizeof(Path));
    paths_.assign(text_.size() + 1, {});
    for (size_t start = 0; start < text_.size(); ++start) {
      const Path before = paths_[start];
      if (start > 0 && before.last_start == kUnreached) continue;
      // Unknown bytes in a row are one piece.
      if (unknown >= 0)
        offer(start + 1,
              {before.score + unknown_score, unknown, before.last_id == unknown ? before.last_start : start});
      meter_.count(pieces.for_each_prefix(std::string_view(text_).substr(start), [&](size_t length, size_t id) {
        require_sound_model(id < scores.size());
        offer(start + length, {before.score + scores[id], static_cast<int32_t>(id), start});
      }));
    }
  }

  const schema::UnigramEncoder& model_;
  WorkMeter meter_;
  std::string text_;
  std::string spare_;
  std::vector<Path> paths_;
};

}  // namespace

void UnigramEncode::evaluate(Inputs in, Outputs out) {
  const FlatModel<schema::UnigramEncoder> model(in[0]);
  require_sound_model(model->version() == 0);
  const bool adds_bos = to_int(in[2]) != 0;
  const bool adds_eos = to_int(in[3]) != 0;
  const bool reverses = to_int(in[4]) != 0;
  Encoder encoder(*model);
  std::vector<int32_t> ids;
  Ints splits{0};
  for (const std::string& text : in[1].values<std::string>()) {
    if (adds_bos) ids.push_back(model->bos_id());
    encoder.encode(text, ids);
    if (adds_eos) ids.push_back(model->eos_id());
    if (reverses) std::reverse(ids.begin() + splits.back(), ids.end());
    splits.push_back(std::ssize(ids));
  }
  ops::set_output(out[0], std::move(ids));
  ops::set_output(out[1], std::move(splits));
}

void UnigramDecode::evaluate(Inputs in, Outputs out) {
  const FlatModel<schema::UnigramDecoder> model(in[0]);
  require_sound_model(model->version() == 0);
  ops::map_rows(in[1], in[2], out[0], [&](std::span<const int32_t> ids) {
    std::string text;
    for (size_t i = 0; i < ids.size(); ++i) {
      const int64_t index = int64_t{ids[i]} - model->first_id();
      require(index >= 0 && index < model->pieces()->size(), "no piece has the id {}", ids[i]);
      std::string_view piece = up_to_nul(view_of(model->pieces()->Get(index)));
      if (i == 0 && model->drops_first_space() && piece.starts_with(' ')) piece.remove_prefix(1);
      append_text(text, piece);
    }
    return text;
  });
}

}  // namespace thaw::tokenizers

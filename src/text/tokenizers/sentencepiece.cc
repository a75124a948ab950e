#include "text/tokenizers/sentencepiece.h"

#include "text/tokenizers/sentencepiece/segment.h"

namespace thaw::tokenizers {
namespace {

class EncodedRows {
 public:
  EncodedRows(const SentencePieceModel& model, Inputs flags, DType dtype)
      : model_(model),
        adds_bos_(to_int(flags[0]) != 0),
        adds_eos_(to_int(flags[1]) != 0),
        reverses_(to_int(flags[2]) != 0),
        gives_ids_(dtype == DType::Int32) {
    require(!adds_bos_ || model.bos_id >= 0, "add_bos is set, but the model has no such piece");
    require(!adds_eos_ || model.eos_id >= 0, "add_eos is set, but the model has no such piece");
  }

  void add_row(const Normalizer::Result& normal, const Segments& segments) {
    if (adds_bos_) add(model_.bos_id, 0, 0);
    size_t start = 0;
    for (size_t i = 0; i < segments.size(); start = segments[i++].end) {
      const int32_t id = segments[i].id;
      const bool is_unknown = id == model_.unknown_id;
      const bool is_spelled = is_unknown && !model_.byte_ids.empty();
      // Unknown characters in a row are one piece.
      while (is_unknown && !is_spelled && i + 1 < segments.size() && segments[i + 1].id == id) ++i;
      const std::string_view piece = std::string_view(normal.text).substr(start, segments[i].end - start);
      const size_t from = normal.origins[start];
      const size_t to = normal.origins[segments[i].end];
      if (!is_spelled) add(id, from, to, piece);
      for (size_t k = 0; is_spelled && k < piece.size(); ++k)
        add(model_.byte_ids[static_cast<std::uint8_t>(piece[k])], from, k + 1 == piece.size() ? to : from);
    }
    if (adds_eos_) add(model_.eos_id, 0, 0);
    if (reverses_) reverse_row();
    ops::append(splits_, std::ssize(starts_));
  }

  void move_to(Outputs out) {
    gives_ids_ ? ops::set_output(out[0], std::move(ids_)) : ops::set_output(out[0], std::move(pieces_));
    ops::set_output(out[1], std::move(splits_));
    ops::set_output(out[2], std::move(starts_));
    ops::set_output(out[3], std::move(ends_));
  }

 private:
  /// The piece is the model's own, unless one is given.
  void add(int32_t id, size_t start, size_t end, std::string_view piece = {}) {
    if (gives_ids_) {
      ids_.push_back(id);
    } else {
      ops::append(pieces_, std::string(piece.empty() ? model_.pieces[id].text : piece));
      count_text(pieces_.back().size());
    }
    ops::append(starts_, static_cast<int64_t>(start));
    ends_.push_back(static_cast<int64_t>(end));
  }

  void reverse_row() {
    const auto reverse = [&](auto& all) { std::reverse(all.begin() + splits_.back(), all.end()); };
    gives_ids_ ? reverse(ids_) : reverse(pieces_);
    reverse(starts_);
    reverse(ends_);
  }

  const SentencePieceModel& model_;
  bool adds_bos_;
  bool adds_eos_;
  bool reverses_;
  bool gives_ids_;
  std::vector<int32_t> ids_;
  std::vector<std::string> pieces_;
  Ints splits_{0};
  Ints starts_;
  Ints ends_;
};

}  // namespace

OutputTypes SentencePieceEncode::infer(const Operands& in) const {
  require(dtype == DType::Int32 || dtype == DType::String, "pieces cannot be {}", dtype);
  const Dims count{Dim::unknown()};
  const Type splits = gives_best ? Type{DType::Int64, unknown_dims(1)} : ops::splits_type(in[1]);
  return {{dtype, count}, splits, {DType::Int64, count}, {DType::Int64, count}};
}

void SentencePieceEncode::evaluate(Inputs in, Outputs out) const {
  constexpr int64_t kMostBest = 1024;  // SentencePiece gives no more.
  const int64_t best = gives_best ? std::min(to_int(in[2]), kMostBest) : 1;
  require(best >= 1, "nbest_size must be at least 1, not {}", best);
  for (const int64_t size : gives_best ? Ints() : to_ints(in[2])) {
    require(size == 0 || size == 1, ErrorKind::Unsupported,
            "nbest_size = {} draws pieces at random, which is for training. Export the model with nbest_size=0", size);
  }
  const auto loaded = model.of(in[0]);
  EncodedRows rows(*loaded, in.from(3), dtype);
  Normalizer::Result normal;
  for (const std::string& text : in[1].values<std::string>()) {
    count_work(1 + std::ssize(text));
    loaded->normalizer.normalize(text, loaded->symbols, normal);
    if (gives_best) {
      for (const Segments& each : best_segmentations(*loaded, normal.text, best)) rows.add_row(normal, each);
    } else {
      rows.add_row(normal, segment(*loaded, normal.text));
    }
  }
  rows.move_to(out);
}

void SentencePieceDecode::evaluate(Inputs in, Outputs out) const {
  const auto loaded = model.of(in[0]);
  const bool reverses = to_int(in[3]) != 0;
  dispatch(Types<int32_t, std::string>{}, in[1].dtype(), [&]<class T>() {
    ops::map_rows<T>(in[1], in[2], out[0], [&](std::span<const T> row) {
      std::vector<std::string_view> pieces;
      for (const T& item : row) {
        if constexpr (std::is_same_v<T, int32_t>) {
          pieces.emplace_back(loaded->piece(item).text);
        } else {
          pieces.emplace_back(item);
        }
      }
      if (reverses) std::ranges::reverse(pieces);
      return loaded->decode(pieces);
    });
  });
}

OutputTypes SentencePieceLookup::infer(const Operands& in) {
  if (in.size() == 1) return {{DType::Int32, Dims{}}};
  return {in[1].with_dtype(in[1].dtype == DType::String ? DType::Int32 : DType::String)};
}

void SentencePieceLookup::evaluate(Inputs in, Outputs out) const {
  const auto loaded = model.of(in[0]);
  if (in.size() == 1) {
    *out[0].data<int32_t>() = static_cast<int32_t>(loaded->pieces.size());
  } else if (in[1].dtype() == DType::String) {
    ops::map_strings<int32_t>(in.from(1), out, [&](const std::string& piece) { return loaded->id_of(piece); });
  } else {
    std::ranges::transform(in[1].values<int32_t>(), out[0].data<std::string>(), [&](int32_t id) {
      const std::string& piece = loaded->piece(id).text;
      count_text(piece.size());
      return piece;
    });
  }
}

}  // namespace thaw::tokenizers

#include "text/tokenizers/sentencepiece/segment.h"

#include <queue>

#include "ops/string_kernels.h"

namespace thaw::tokenizers {
namespace {

using Role = SentencePieceModel::Role;

constexpr size_t kNone = SIZE_MAX;

/// The bytes of the first character, by its first byte alone.
size_t character_size(std::string_view text) {
  const auto lead = static_cast<std::uint8_t>(text[0]);
  return std::min<size_t>(text.size(), lead < 0xC0 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4);
}

/// Calls `take(start, end, id, score)` for each piece in the text, from left to right, and for each character that is
/// no piece. A symbol's score beats that of any other way to split it.
template <class Take>
void for_each_candidate(const SentencePieceModel& model, std::string_view text, const Take& take) {
  constexpr float kUnknownPenalty = 10;
  WorkMeter meter;
  for (size_t start = 0, size = 0; start < text.size(); start += size) {
    size = character_size(text.substr(start));
    bool is_known = false;
    meter.count(model.trie.for_each_prefix(text.substr(start), [&](size_t length, int32_t id) {
      const SentencePieceModel::Piece& piece = model.pieces[id];
      const double score =
          piece.role == Role::Symbol ? static_cast<float>(length) * model.highest_score - 0.1 : piece.score;
      take(start, start + length, id, score);
      is_known = is_known || length == size;
    }));
    if (!is_known) take(start, start + size, model.unknown_id, model.lowest_score - kUnknownPenalty);
  }
}

Segments likeliest(const SentencePieceModel& model, std::string_view text) {
  struct Path {
    float score = 0;
    int32_t last_id = -1;
    size_t last_start = kNone;
  };
  require_room(text.size() * sizeof(Path));
  std::vector<Path> paths(text.size() + 1);
  // The score is a double or a float, as in SentencePiece. That decides between paths that are as good as equal.
  for_each_candidate(model, text, [&](size_t start, size_t end, int32_t id, auto score) {
    const auto sum = score + paths[start].score;
    if (paths[end].last_start == kNone || sum > paths[end].score) paths[end] = {static_cast<float>(sum), id, start};
  });
  Segments segments;
  for (size_t end = text.size(); end > 0; end = paths[end].last_start) segments.push_back({end, paths[end].last_id});
  std::ranges::reverse(segments);
  return segments;
}

/// Byte-pair encoding: of all neighbours, those whose union is the best piece are joined, again and again.
class PairMerger {
 public:
  PairMerger(const SentencePieceModel& model, std::string_view text) : model_(model), text_(text) {
    for (size_t start = 0; start < text.size(); start = parts_.back().end) {
      const size_t symbol = model.symbols.longest_prefix(text.substr(start));
      const size_t end = start + (symbol > 0 ? symbol : character_size(text.substr(start)));
      ops::append(parts_, {start, end, parts_.size() - 1, end < text.size() ? parts_.size() + 1 : kNone, symbol > 0});
    }
  }

  Segments merged() && {
    for (size_t left = 0; left < parts_.size(); ++left) offer(left);
    while (!pairs_.empty()) {
      const Pair pair = pairs_.top();
      pairs_.pop();
      Part& left = parts_[pair.left];
      if (left.next == kNone || parts_[left.next].end != pair.end) continue;  // One has been joined to another since.
      left.end = pair.end;
      left.next = std::exchange(parts_[left.next].next, kNone);
      if (left.next != kNone) parts_[left.next].previous = pair.left;
      offer(left.previous);
      offer(pair.left);
    }
    Segments segments;
    for (size_t i = 0; i < parts_.size(); i = parts_[i].next) add(parts_[i].start, parts_[i].end, segments);
    return segments;
  }

 private:
  struct Part {
    size_t start;
    size_t end;
    size_t previous;
    size_t next;
    bool is_symbol;
  };
  struct Pair {
    float score;
    size_t left;
    size_t end;

    bool operator<(const Pair& other) const {
      return score < other.score || (score == other.score && left > other.left);
    }
  };

  void offer(size_t index) {
    if (index == kNone || parts_[index].next == kNone) return;
    const Part& left = parts_[index];
    const Part& right = parts_[left.next];
    const std::string_view joined = text_.substr(left.start, right.end - left.start);
    meter_.count(std::ssize(joined));
    const int32_t id = left.is_symbol || right.is_symbol ? -1 : model_.find(joined);
    if (id < 0) return;
    pairs_.push({model_.pieces[id].score, index, right.end});
    if (model_.pieces[id].role == Role::Unused) seams_[id] = left.end - left.start;
  }

  /// A piece that is not to be used falls apart again.
  void add(size_t start, size_t end, Segments& segments) const {
    const int32_t id = model_.id_of(text_.substr(start, end - start));
    const auto seam = seams_.find(id);
    if (seam == seams_.end()) return segments.push_back({end, id});
    add(start, start + seam->second, segments);
    add(start + seam->second, end, segments);
  }

  const SentencePieceModel& model_;
  std::string_view text_;
  WorkMeter meter_;
  std::vector<Part> parts_;
  std::priority_queue<Pair> pairs_;
  std::unordered_map<int32_t, size_t> seams_;
};

/// For the models whose pieces are whole words, or single characters.
Segments words_or_characters(const SentencePieceModel& model, std::string_view text) {
  Segments segments;
  for (size_t start = 0; start < text.size(); start = segments.back().end) {
    const std::string_view rest = text.substr(start);
    const size_t size = model.algorithm == SentencePieceModel::Algorithm::Word
                            ? std::min(rest.find(kEscapedSpace, 1), rest.size())
                            : std::max(model.symbols.longest_prefix(rest), character_size(rest));
    ops::append(segments, {start + size, model.id_of(rest.substr(0, size))});
  }
  return segments;
}

/// A* from the end of the text to its start. The best score up to each piece is known exactly, so that whole paths come
/// out in order.
class BestPaths {
 public:
  BestPaths(const SentencePieceModel& model, std::string_view text) : ending_at_(text.size() + 1) {
    for_each_candidate(model, text, [&](size_t start, size_t end, int32_t id, double score) {
      if (start > 0 && ending_at_[start].empty()) return;
      Edge edge{start, end, id, static_cast<float>(score), static_cast<float>(score)};
      if (start > 0) edge.best_so_far += best_before(start);
      ending_at_[end].push_back(edges_.size());
      ops::append(edges_, edge);
    });
  }

  std::vector<Segments> first(size_t count) && {
    std::vector<Segments> found;
    extend(kNone, ending_at_.size() - 1, 0);
    while (found.size() < count && !agenda_.empty()) {
      const size_t index = agenda_.top().tail;
      agenda_.pop();
      count_work(1);
      const Tail tail = tails_[index];
      if (tail.edge != kNone) {
        extend(index, edges_[tail.edge].start, tail.score);
        continue;
      }
      Segments& path = found.emplace_back();
      for (size_t i = tail.next; i != kNone; i = tails_[i].next)
        path.push_back({edges_[tails_[i].edge].end, edges_[tails_[i].edge].id});
    }
    return found;
  }

 private:
  struct Edge {
    size_t start;
    size_t end;
    int32_t id;
    float score;
    float best_so_far;  ///< Of the paths from the start through it.
  };
  /// A path to the end. Without an edge it is whole.
  struct Tail {
    size_t edge;
    size_t next;
    float score;
  };
  struct Prospect {
    float score;
    size_t tail;

    bool operator<(const Prospect& other) const { return score < other.score; }
  };

  float best_before(size_t position) const {
    const auto score = [&](size_t edge) { return edges_[edge].best_so_far; };
    return score(std::ranges::max(ending_at_[position], {}, score));
  }

  void extend(size_t tail, size_t position, float score) {
    const auto add = [&](const Tail& longer, float prospect) {
      agenda_.push({prospect, tails_.size()});
      ops::append(tails_, longer);
    };
    if (position == 0) add({kNone, tail, score}, score);
    for (const size_t edge : ending_at_[position])
      add({edge, tail, edges_[edge].score + score}, edges_[edge].best_so_far + score);
  }

  std::vector<Edge> edges_;
  std::vector<std::vector<size_t>> ending_at_;
  std::vector<Tail> tails_;
  std::priority_queue<Prospect> agenda_;
};

}  // namespace

Segments segment(const SentencePieceModel& model, std::string_view text) {
  switch (model.algorithm) {
    case SentencePieceModel::Algorithm::Unigram: return likeliest(model, text);
    case SentencePieceModel::Algorithm::Bpe: return PairMerger(model, text).merged();
    default: return words_or_characters(model, text);
  }
}

std::vector<Segments> best_segmentations(const SentencePieceModel& model, std::string_view text, size_t count) {
  require(model.algorithm == SentencePieceModel::Algorithm::Unigram, "only a unigram model has several best splits");
  if (count == 1) return {likeliest(model, text)};
  require_room(text.size() * sizeof(std::vector<size_t>));
  return BestPaths(model, text).first(count);
}

}  // namespace thaw::tokenizers

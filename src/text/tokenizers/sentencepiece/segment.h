#pragma once

#include "text/tokenizers/sentencepiece/model.h"

// Splitting normalized text into a model's pieces.
namespace thaw::tokenizers {

/// A piece starts where the one before it ends.
struct Segment {
  size_t end;
  std::int32_t id;
};
using Segments = std::vector<Segment>;

/// By the model's own algorithm.
Segments segment(const SentencePieceModel& model, std::string_view text);

/// For a unigram model: up to `count` ways, the likeliest first.
std::vector<Segments> best_segmentations(const SentencePieceModel& model, std::string_view text, size_t count);

}  // namespace thaw::tokenizers

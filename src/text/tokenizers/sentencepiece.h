#pragma once

#include "ops/compiled.h"
#include "text/tokenizers/sentencepiece/model.h"

// Each op takes the serialized model first, as a string.
namespace thaw::tokenizers {

/// (model, strings, nbest_size, add_bos, add_eos, reverse) -> (pieces, int64 row splits, int64 starts, int64 ends)
struct SentencePieceEncode {
  static constexpr std::string_view kName = "SentencePieceEncode";
  ops::Compiled<SentencePieceModel> model;
  /// Int32 for ids, or String.
  DType dtype = DType::Int32;
  /// A string then gets a row for each of its nbest_size best splits. Otherwise nbest_size must ask for no sampling.
  bool gives_best = false;

  OutputTypes infer(const Operands& in) const;
  void evaluate(Inputs in, Outputs out) const;
};

/// (model, int32 ids or string pieces, row splits, reverse) -> a string for each row
struct SentencePieceDecode {
  static constexpr std::string_view kName = "SentencePieceDecode";
  ops::Compiled<SentencePieceModel> model;

  static OutputTypes infer(const Operands& in) { return {ops::row_strings_type(in[2])}; }
  void evaluate(Inputs in, Outputs out) const;
};

/// (model, x): the piece for each int32 id, or the id for each piece. Without x, the int32 number of pieces.
struct SentencePieceLookup {
  static constexpr std::string_view kName = "SentencePieceLookup";
  ops::Compiled<SentencePieceModel> model;

  static OutputTypes infer(const Operands& in);
  void evaluate(Inputs in, Outputs out) const;
};

}  // namespace thaw::tokenizers

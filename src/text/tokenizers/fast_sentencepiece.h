#pragma once

#include "ops/string_kernels.h"

// tensorflow-text's FastSentencepieceTokenizer, which has uint8 models of its own, and differs from SentencePiece in
// small ways.
namespace thaw::tokenizers {

/// (model, strings, add_bos, add_eos, reverse) -> (int32 ids, int64 row splits): the pieces whose scores have the
/// greatest sum.
struct UnigramEncode {
  static constexpr std::string_view kName = "UnigramEncode";

  static OutputTypes infer(const Operands& in) { return {{DType::Int32, unknown_dims(1)}, ops::splits_type(in[1])}; }
  static void evaluate(Inputs in, Outputs out);
};

/// (model, int32 ids, row splits) -> a string for each row
struct UnigramDecode {
  static constexpr std::string_view kName = "UnigramDecode";

  static OutputTypes infer(const Operands& in) { return {ops::row_strings_type(in[2])}; }
  static void evaluate(Inputs in, Outputs out);
};

}  // namespace thaw::tokenizers

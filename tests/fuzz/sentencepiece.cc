// Loads changed SentencePiece models, and splits and joins text with them. Only an Error may come of it.

#include "text/tokenizers/sentencepiece.h"

#include "core/budget.h"
#include "harness.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  using namespace thaw;
  using namespace tokenizers;
  const Tensor model = scalar_tensor(std::string(reinterpret_cast<const char*>(data), size));
  const Tensor lines = vector_tensor(fuzz::sample_lines());
  const Tensor no = scalar_tensor(false);
  fuzz::succeeds([&] {
    Budget(fuzz::kLimits).govern([&] {
      const ops::Compiled<SentencePieceModel> compiled(&model);
      for (const DType dtype : {DType::Int32, DType::String}) {
        const auto split = Op(SentencePieceEncode{compiled, dtype})({model, lines, scalar_tensor(0), no, no, no});
        Op(SentencePieceDecode{compiled})({model, split[0], split[1], no});
        Op(SentencePieceLookup{compiled})({model, split[0]});
      }
      const Tensor yes = scalar_tensor(true);
      return Op(SentencePieceEncode{compiled, DType::Int32, true})({model, lines, scalar_tensor(3), yes, yes, yes});
    });
  });
  return 0;
}

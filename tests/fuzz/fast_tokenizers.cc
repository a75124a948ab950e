// Takes the input for the model of each of tensorflow-text's fast tokenizers. Only an Error may come of it.

#include "core/budget.h"
#include "harness.h"
#include "text/tokenizers/fast_bert.h"
#include "text/tokenizers/fast_sentencepiece.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  using namespace thaw;
  using namespace tokenizers;
  const Tensor model = vector_tensor(std::vector(data, data + size));
  const Tensor lines = vector_tensor(fuzz::sample_lines());
  const Tensor ids = vector_tensor(std::vector<int32_t>{3, 0, 1, 2, 5, 200});
  const Tensor splits = vector_tensor(Ints{0, 0, 4, 6});
  const Tensor yes = scalar_tensor(true);
  const auto attempt = [](const Op& op, const std::vector<Tensor>& inputs) {
    fuzz::succeeds([&] { Budget(fuzz::kLimits).govern([&] { return op(inputs); }); });
  };
  attempt(BertNormalize{true}, {lines, model});
  attempt(FastWordPiece{}, {lines, model});
  attempt(JoinWordPieces{}, {ids, splits, model});
  attempt(UnigramEncode{}, {model, lines, yes, yes, yes});
  attempt(UnigramDecode{}, {model, ids, splits});
  return 0;
}

// Gives the input to each op that parses a string. Only an Error may come of it, and what must be undone, is.

#include "core/budget.h"
#include "harness.h"
#include "ops/base64.h"
#include "ops/csv.h"
#include "ops/substrings.h"
#include "text/unicode/case.h"
#include "text/unicode/encodings.h"
#include "text/unicode/normalize.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  using namespace thaw;
  using namespace unicode;
  const Tensor text = scalar_tensor(std::string(reinterpret_cast<const char*>(data), size));
  const auto attempt = [](const Op& op, const std::vector<Tensor>& inputs) {
    fuzz::succeeds([&] { Budget(fuzz::kLimits).govern([&] { return op(inputs); }); });
  };
  attempt(ops::DecodeBase64{}, {text});
  for (const Ints& selected : {Ints{}, Ints{0, 2, 3}})
    attempt(ops::DecodeCsv{.selected = selected}, {text, scalar_tensor(1), scalar_tensor(1.0F), text});
  for (const int position : {-3, 2}) attempt(ops::Substring{true}, {text, scalar_tensor(position), scalar_tensor(2)});
  for (const Encoding encoding : {Encoding::Utf8, Encoding::Utf16, Encoding::Utf32})
    attempt(Transcode{encoding}, {text});
  for (const bool to_upper : {false, true}) attempt(ChangeCase{to_upper}, {text});
  for (const Form form : {Form::Nfkd, Form::NfkcCaseFold}) attempt(Normalize{form}, {text});

  if (!identical(Op(ops::DecodeBase64{})(Op(ops::EncodeBase64{})({text}))[0], text)) __builtin_trap();
  const Op decompose = Normalize{Form::Nfd};
  if (!identical(decompose(Op(Normalize{Form::Nfc})({text}))[0], decompose({text})[0])) __builtin_trap();
  return 0;
}

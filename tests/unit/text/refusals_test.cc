// Bad strings and damaged tokenizers are refused. The conformance cases cover good ones.

#include <gtest/gtest.h>

#include "core/budget.h"
#include "ops/base64.h"
#include "ops/csv.h"
#include "ops/substrings.h"
#include "support/files.h"
#include "text/tokenizers/fast_bert.h"
#include "text/tokenizers/sentencepiece.h"
#include "text/tokenizers/splitters.h"
#include "text/tokenizers/trim.h"
#include "text/tokenizers/wordpiece.h"
#include "text/unicode/encodings.h"

namespace thaw {
namespace {

using namespace ops;
using namespace tokenizers;
using namespace unicode;

Tensor string(const std::string& text) { return scalar_tensor(text); }
Tensor ints(const std::vector<int32_t>& numbers) { return vector_tensor(numbers); }

testing::AssertionResult says(const Op& op, const std::vector<Tensor>& inputs, const std::string& words) {
  return refuses([&] { Budget({.tensor_bytes = 1 << 20}).govern([&] { return op(inputs); }); }, words);
}

TEST(Strings, RefusePlacesThatAreNotThere) {
  const Tensor one = scalar_tensor(1);
  EXPECT_TRUE(says(Substring{}, {string("ab"), scalar_tensor(3), one}, "position 3 lies outside"));
  EXPECT_TRUE(says(Substring{true}, {string("é"), scalar_tensor(-2), one}, "position -2 lies outside"));
  EXPECT_TRUE(says(JoinAxes{}, {string("a").reshaped({1}), ints({0, -1})}, "repeat"));
  EXPECT_TRUE(says(JoinSegments{}, {string("a"), scalar_tensor(-1), one}, "-1 is not in [0, 1)"));
  EXPECT_TRUE(says(Encode{}, {ints({65}), ints({0, 2})}, "must rise from 0"));
  EXPECT_TRUE(says(RoundRobin{}, {one, ints({0, 1}), ints({0, 1, 2})}, "row splits"));
  EXPECT_TRUE(says(RoundRobin{}, {scalar_tensor(-1), ints({0, 1})}, "negative"));
}

TEST(Strings, RefuseWhatIsNotWellFormed) {
  EXPECT_TRUE(says(DecodeBase64{}, {string("+/+/")}, "web-safe"));
  EXPECT_TRUE(says(DecodeBase64{}, {string("QUJDR")}, "5 characters"));
  const auto csv_says = [](const std::string& record, const std::string& words) {
    return says(DecodeCsv{}, {string(record), ints({}), string("")}, "record 0: " + words);
  };
  EXPECT_TRUE(csv_says("1", "it has 1 fields, and needs 2"));
  EXPECT_TRUE(csv_says(",a", "field 0 is missing"));
  EXPECT_TRUE(csv_says("3000000000,a", "'3000000000' is no number that int32 can hold"));
  EXPECT_TRUE(csv_says("1,\"a", "a quoted field does not end"));
  EXPECT_TRUE(csv_says("1,\"a\"b\"", "a quote inside a field must be doubled"));
  EXPECT_TRUE(csv_says("1,a\nb", "a field that holds a quote or a line break"));

  const ErrorPolicy strict{ErrorPolicy::Action::Refuse};
  EXPECT_TRUE(says(Decode{.errors = strict}, {string("ab\xFF")}, "at byte 2"));
  EXPECT_TRUE(says(Encode{.errors = strict}, {ints({0xD800}), ints({0, 1})}, "55296 is no character"));
  EXPECT_TRUE(refuses([] { encoding_named("shift_jis"); }, "'shift_jis' is not supported"));
}

TEST(Tokenizers, RefuseDelimitersThatCannotSplit) {
  const SplitAtMatches split{Compiled<Regex>(nullptr), Compiled<Regex>(nullptr)};
  EXPECT_TRUE(says(split, {string("ab"), string("(x*)"), string("")}, "would never end"));
  EXPECT_TRUE(says(split, {string("ab"), string("a"), string("")}, "has no group"));
  EXPECT_TRUE(says(split, {string("ab"), string("(a"), string("")}, "is not valid"));
}

TEST(Tokenizers, KeepToTheLimitOnTensors) {
  const auto vocabulary = std::make_shared<Vocabulary>(string("a"), scalar_tensor(int64_t{0}), "##");
  const WordPiece op{vocabulary, 10'000, 0, std::string(1000, '?'), true};
  EXPECT_TRUE(says(op, {string(std::string(2000, 'b'))}, "tensor_bytes"));
  EXPECT_TRUE(says(ResizeStrings{}, {string(""), scalar_tensor(1 << 30)}, "tensor_bytes"));
}

TEST(Tokenizers, RefuseBytesThatAreNoModel) {
  const Tensor model = vector_tensor(std::vector<std::uint8_t>(64, 7));
  EXPECT_TRUE(says(FastWordPiece{}, {string("a"), model}, "damaged"));
  EXPECT_TRUE(says(BertNormalize{}, {string("a"), model}, "damaged"));
  EXPECT_TRUE(refuses([] { SentencePieceModel("\xFF"); }, "no SentencePiece model"));
  EXPECT_TRUE(refuses([] { SentencePieceModel(""); }, "no piece for unknown text"));
}

/// A field of a protobuf message.
std::string field(int number, const std::string& content) {
  const size_t size = content.size();
  return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(size | 0x80), static_cast<char>(size >> 7)} +
         content;
}

std::string piece(const std::string& text, char type) { return field(1, field(1, text) + '\x18' + type); }

const std::string kTinyModel = piece("<unk>", 2) + piece("a", 1);

TEST(SentencePiece, RefusesDamagedModels) {
  const auto says_of = [](const std::string& additions, const std::string& words) {
    const Tensor no = scalar_tensor(false);
    return says(SentencePieceEncode{Compiled<SentencePieceModel>(nullptr)},
                {string(kTinyModel + additions), string("a"), scalar_tensor(0), no, no, no}, words);
  };
  const auto rules = [](const std::vector<std::uint32_t>& words) {
    return field(3, field(2, {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(words[0])}));
  };
  EXPECT_TRUE(says_of(piece("a", 1), "'a' twice"));
  EXPECT_TRUE(says_of(piece(std::string(1025, 'b'), 1), "over 1024 bytes"));
  EXPECT_TRUE(says_of(piece("<0x41>", 6), "pieces for bytes"));
  EXPECT_TRUE(says_of(rules({8, 0}), "rules are damaged"));
  // The root's child "a" has a replacement that lies beyond the others.
  EXPECT_TRUE(says_of(rules({12, ('a' ^ 1) << 10, 3 << 10 | 0x100 | 'a', 99, 0}), "rules are damaged"));
}

TEST(SentencePiece, RefusesToSampleAndIdsThatItLacks) {
  const Tensor model = string(kTinyModel);
  const Compiled<SentencePieceModel> compiled(&model);
  const Tensor no = scalar_tensor(false);
  EXPECT_TRUE(says(SentencePieceEncode{compiled}, {model, string("a"), scalar_tensor(-1), no, no, no}, "at random"));
  EXPECT_TRUE(says(SentencePieceEncode{compiled}, {model, string("a"), scalar_tensor(0), scalar_tensor(true), no, no},
                   "add_bos"));
  EXPECT_TRUE(says(SentencePieceDecode{compiled}, {model, ints({2}), ints({0, 1}), no}, "2 is not in [0, 2)"));
}

}  // namespace
}  // namespace thaw

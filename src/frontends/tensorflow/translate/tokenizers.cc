// The ops of tensorflow-text.
#include "frontends/tensorflow/translate/rows.h"
#include "frontends/tensorflow/translate/scope.h"
#include "frontends/tensorflow/translate/tables.h"
#include "text/tokenizers/fast_bert.h"
#include "text/tokenizers/fast_sentencepiece.h"
#include "text/tokenizers/sentencepiece.h"
#include "text/tokenizers/splitters.h"
#include "text/tokenizers/trim.h"
#include "text/tokenizers/wordpiece.h"
#include "text/unicode/normalize.h"

namespace thaw::tf {
namespace {

using namespace tokenizers;
using ops::emit;
using ops::emit_all;

/// The outputs that Tokens describes.
struct TokenExprs {
  explicit TokenExprs(const Exprs& all) : tokens(all[0]), splits(all[1]), starts(all[2]), ends(all[3]) {}

  Expr tokens;
  Expr splits;
  Expr starts;
  Expr ends;
};

Expr as_splits(const Context& c, Expr splits, DType otherwise = DType::Int64) {
  return cast(splits, c.attrs().dtype("Tsplits", otherwise));
}

Results normalize(Context& c) {
  using enum unicode::Form;
  std::string name = c.attrs().string("normalization_form");
  for (char& letter : name) letter = static_cast<char>(letter & ~('a' - 'A'));
  require(name == "NFC" || name == "NFD" || name == "NFKC" || name == "NFKD", "there is no normal form '{}'",
          c.attrs().string("normalization_form"));
  return emit(unicode::Normalize{name == "NFC"    ? Nfc
                                 : name == "NFD"  ? Nfd
                                 : name == "NFKC" ? Nfkc
                                                  : Nfkd},
              {c.input(0)});
}

Results split_at_matches(Context& c) {
  using Regex = ops::Compiled<ops::Regex>;
  const TokenExprs split(
      emit_all(SplitAtMatches{Regex(c.input(1).constant()), Regex(c.input(2).constant())}, c.inputs(0, 3)));
  return Exprs{split.tokens, split.starts, split.ends, split.splits};
}

Results split_at_spaces(Context& c) {
  const TokenExprs split(emit_all(SplitAtSpaces{}, c.inputs(0, 2)));
  return Exprs{split.tokens, split.splits, cast(split.starts, DType::Int32), cast(split.ends, DType::Int32)};
}

Results split_code_points(Context& c) {
  const bool by_script = c.op() == "UnicodeScriptTokenizeWithOffsets";
  Exprs results =
      emit_all(SplitCodePoints{by_script, by_script && c.attrs().flag("keep_whitespace", false)}, c.inputs(0, 2));
  for (const size_t splits : {1, 4}) results[splits] = cast(results[splits], c.input(1).dtype());
  return results;
}

Results wordpiece(Context& c) {
  const Attrs& attrs = c.attrs();
  const auto table = fixed_table(c, 1);
  WordPiece op{std::make_shared<Vocabulary>(table->keys(), table->values(), attrs.string("suffix_indicator")),
               attrs.integer("max_bytes_per_word"), attrs.integer("max_chars_per_token", 0),
               attrs.string("unknown_token"), attrs.flag("split_unknown_characters", false)};
  if (!attrs.flag("use_unknown_token")) op.unknown.reset();
  const bool gives_splits =
      attrs.choice<bool>("output_row_partition_type", {"row_lengths", "row_splits"}, "row_lengths");
  if (const Obstacle* obstacle = c.scope().resolve(c.binding(0)).obstacle) return Bindings(4, {.obstacle = obstacle});
  const TokenExprs split(emit_all(op, {c.input(0)}));
  const Expr rows = gives_splits ? split.splits : Rows{split.splits}.lengths();
  return Exprs{split.tokens, rows, split.starts, split.ends};
}

Results fast_wordpiece(Context& c) {
  const Exprs results = emit_all(FastWordPiece{}, c.inputs(0, 2));
  const TokenExprs split(results);
  return Exprs{split.tokens, results.back(), split.splits, split.starts, split.ends};
}

/// The handle is the model itself, as a constant.
Results declare_sentencepiece(Context& c) { return c.constant(scalar_tensor(c.attrs().string("model", ""))); }

ops::Compiled<SentencePieceModel> sentencepiece_model(const Context& c) {
  return ops::Compiled<SentencePieceModel>(c.input(0).constant());
}

// Input 3, alpha, matters only to sampling.
Results sentencepiece_encode(Context& c) {
  const SentencePieceEncode op{sentencepiece_model(c), c.attrs().dtype("out_type", DType::Int32),
                               c.attrs().flag("return_nbest", false)};
  const TokenExprs split(emit_all(op, {c.input(0), c.input(1), c.input(2), c.input(4), c.input(5), c.input(6)}));
  if (c.op() == "SentencepieceTokenizeOp") return Exprs{split.tokens, as_splits(c, split.splits)};
  return Exprs{split.tokens, as_splits(c, split.splits), split.starts, split.ends};
}

// Inputs 3 and 4 would add pieces that have no text.
Results sentencepiece_decode(Context& c) {
  return emit(SentencePieceDecode{sentencepiece_model(c)}, {c.input(0), c.input(1), c.input(2), c.input(5)});
}

// It never samples, whatever inputs 2 and 3 say.
Results unigram_encode(Context& c) {
  const Exprs results = emit_all(UnigramEncode{}, {c.input(0), c.input(1), c.input(4), c.input(5), c.input(6)});
  return Exprs{results[0], as_splits(c, results[1], DType::Int32)};
}

/// (length, n values, n row splits) -> n masks, or n values and n row splits
Results trim(Context& c) {
  const size_t count = c.input_count() / 2;
  require(count > 0 && c.input_count() == 2 * count + 1, "it needs values and row splits for each segment");
  Exprs arguments = c.inputs(count + 1);
  arguments.insert(arguments.begin(), c.input(0));
  Exprs results = emit_all(RoundRobin{}, arguments);
  if (c.op() != "TFText>RoundRobinTrim") return Exprs(results.begin(), results.begin() + std::ssize(results) / 2);
  for (size_t i = 0; i < count; ++i) {
    results[i] = gather(reshape(c.input(i + 1), {-1}), positions_of(results[i]));
    results[count + i] = cast(results[count + i], arguments[i + 1].dtype());
  }
  return results;
}

}  // namespace

void add_tokenizer_ops(Table& table) {
  table.add_same("CaseFoldUTF8", unicode::Normalize{unicode::Form::NfkcCaseFold}, 1);
  table.add("NormalizeUTF8", normalize);
  table.add("FastBertNormalize",
            [](Context& c) { return emit_all(BertNormalize{c.attrs().flag("get_offsets", false)}, c.inputs(0, 2)); });

  table.add("RegexSplitWithOffsets", split_at_matches);
  table.add("TFText>WhitespaceTokenizeWithOffsetsV2", split_at_spaces);
  table.add("UnicodeScriptTokenizeWithOffsets WhitespaceTokenizeWithOffsets", split_code_points);

  table.add_with_bindings("WordpieceTokenizeWithOffsets", wordpiece);
  table.add("FastWordpieceTokenizeWithOffsets", fast_wordpiece);
  table.add_same("TFText>FastWordpieceDetokenize", JoinWordPieces{}, 3);

  table.add("SentencepieceOp", declare_sentencepiece);
  table.add("SentencepieceTokenizeOp SentencepieceTokenizeWithOffsetsOp", sentencepiece_encode);
  table.add("SentencepieceDetokenizeOp", sentencepiece_decode);
  table.add("SentencepieceIdToStringOp SentencepieceStringToIdOp SentencepieceVocabSizeOp",
            [](Context& c) { return emit(SentencePieceLookup{sentencepiece_model(c)}, c.inputs()); });
  table.add("TFText>FastSentencepieceTokenize", unigram_encode);
  table.add_same("TFText>FastSentencepieceDetokenize", UnigramDecode{}, 3);

  table.add("TFText>RoundRobinGenerateMasks TFText>RoundRobinTrim", trim);
}

}  // namespace thaw::tf

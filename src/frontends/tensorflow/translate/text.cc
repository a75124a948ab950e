// Strings, ragged rows and tf.Example: what stands before the first layer of a text model or an Estimator.
#include <algorithm>

#include "frontends/tensorflow/formats/example.h"
#include "frontends/tensorflow/translate/table.h"
#include "ops/control.h"
#include "ops/gather.h"
#include "ops/rules.h"
#include "ops/search.h"
#include "ops/strings.h"

namespace thaw::tf {
namespace {

using ops::EditStrings;
using ops::MeasureStrings;
using enum ops::Binary::Kind;

void check(Expr condition, const std::string& message) { emit_all(ops::Assert{message}, {condition}); }

Results change_case(Context& c) {
  require(c.attrs().string("encoding", "").empty(), "only ASCII letters can change their case");
  return emit(EditStrings{c.op() == "StringLower" ? EditStrings::Kind::Lower : EditStrings::Kind::Upper}, {c.input(0)});
}

Results length(Context& c) {
  require(c.attrs().string("unit", "BYTE") == "BYTE", "only bytes can be counted");
  return cast(emit(MeasureStrings{MeasureStrings::Kind::Length}, {c.input(0)}), DType::Int32);
}

Results to_number(Context& c) {
  const DType dtype = c.attrs().dtype("out_type", DType::Float32);
  const Expr wide =
      emit(MeasureStrings{is_float(dtype) ? MeasureStrings::Kind::Real : MeasureStrings::Kind::Integer}, {c.input(0)});
  if (!is_float(dtype))
    check(binary(Equal, cast(cast(wide, dtype), wide.dtype()), wide), "a number is too large for its type");
  return cast(wide, dtype);
}

Results hash_bucket(Context& c) {
  const Expr hash = emit(MeasureStrings{MeasureStrings::Kind::Fingerprint}, {c.input(0)});
  return cast(binary(Mod, hash, cast(hash.integer(c.attrs().wide_integer("num_buckets")), hash.dtype())), DType::Int64);
}

Results join_strings(Context& c) {
  const Expr separator = c.constant(scalar_tensor(c.attrs().string("separator", "")));
  Expr joined = c.input(0);
  for (size_t i = 1; i < c.input_count(); ++i) joined = joined + separator + c.input(i);
  return joined;
}

Results ngrams(Context& c) {
  const Attrs& attrs = c.attrs();
  return emit_all(
      ops::NGrams{attrs.ints("ngram_widths"), attrs.string("separator"), attrs.string("left_pad"),
                  attrs.string("right_pad"), attrs.integer("pad_width"), attrs.flag("preserve_short_sequences")},
      c.inputs(0, 2));
}

/// Rows of different lengths that lie one after the other.
struct Rows {
  Expr lengths;

  Expr longest() const { return reduce(ops::Reduce::Kind::Max, concat({lengths, lengths.ints({0})}, 0), {0}); }
  /// [rows, width]: whether a row reaches that far.
  Expr reaches(Expr width) const { return binary(Less, range_to(width), expand_dims(lengths, 1)); }

  /// [rows, width, ...]. The padding is one element for all columns, or one for each.
  Expr padded(Expr values, Expr width, Expr padding) const {
    const Expr starts = expand_dims(emit(ops::Cumulative{.exclusive = true}, {lengths, lengths.integer(0)}), 1);
    const Expr filler = broadcast_to(padding, concat({expand_dims(width, 0), slice(shape_of(values), 1)}, 0));
    return gather(concat({values, filler}, 0), range_to(width) + select(reaches(width), starts, dim_of(values, 0)));
  }
};

/// (shape, values, padding, partitions...)
Results ragged_to_dense(Context& c) {
  const std::string partition = join(c.attrs().strings("row_partition_types"), " ");
  require(partition == "ROW_SPLITS" || partition == "FIRST_DIM_SIZE VALUE_ROWIDS", "only one ragged axis is supported");
  const auto wide = [&](size_t input) { return cast(c.input(input), DType::Int64); };
  const Expr offsets = partition == "ROW_SPLITS"
                           ? wide(3)
                           : cast(emit(ops::SearchSorted{}, {wide(4), range_to(wide(3) + 1)}), DType::Int64);
  const Expr lengths = slice(offsets, 1) - slice(offsets, 0, -1);
  const Expr wanted = concat({reshape(wide(0), {-1}), offsets.ints({-1, -1})}, 0);
  const auto wanted_or = [&](int64_t axis, Expr own) {
    const Expr size = gather(wanted, wanted.integer(axis));
    return select(binary(Less, size, 0), own, size);
  };
  const Expr row = binary(Minimum, range_to(wanted_or(0, size_of(lengths))), size_of(lengths));
  const Rows rows{gather(concat({lengths, lengths.ints({0})}, 0), row)};
  return rows.padded(c.input(1), wanted_or(1, Rows{lengths}.longest()), c.input(2));
}

Expr dense_feature(Expr values, Expr counts, const std::string& key, const PartialShape& shape, Expr otherwise) {
  require(shape && std::ranges::count(*shape, -1) == 0, "the feature '{}' has no fixed shape", key);
  const Expr size = counts.integer(element_count(*shape));
  const Expr may_lack = binary(And, binary(Less, counts, 0), binary(Greater, size_of(otherwise), 0));
  check(binary(Or, binary(Equal, counts, size), may_lack),
        text("each example needs {} values of the feature '{}'", element_count(*shape), key));
  const Expr padding =
      slice(concat({reshape(otherwise, {-1}), values.with(Tensor(values.dtype(), {element_count(*shape)}))}, 0), 0,
            element_count(*shape));
  return Rows{binary(Maximum, counts, 0)}.padded(values, size, padding);
}

/// Gives the sparse features' indices, then their values, then their shapes, and then the dense features.
Results parse_examples(Context& c) {
  const Attrs& attrs = c.attrs();
  require(attrs.data_types("ragged_value_types").empty(), ErrorKind::Unsupported, "ragged features are not supported");
  ReadFeatures op;
  for (const DataType type : ops::joined(attrs.data_types("sparse_types"), attrs.data_types("Tdense")))
    op.dtypes.push_back(decode_dtype(type.number));
  const std::vector<PartialShape> shapes = attrs.shapes("dense_shapes");
  const size_t sparse = attrs.data_types("sparse_types").size();
  require(c.input_count() >= shapes.size(), "it lacks the features' defaults");
  const size_t first_default = c.input_count() - shapes.size();
  for (size_t i = 2; i < first_default; ++i) {
    require(c.input(i).constant(), "the names of the features must be constant");
    const auto keys = c.input(i).constant()->values<std::string>();
    op.keys.insert(op.keys.end(), keys.begin(), keys.end());
  }
  require(op.keys.size() == op.dtypes.size() && op.keys.size() == sparse + shapes.size(),
          "its features' names, types and shapes do not agree");

  const Expr batch = shape_of(c.input(0));
  const Exprs read = ops::emit_all(op, {reshape(c.input(0), {-1})});
  Exprs results(3 * sparse, batch);
  for (size_t i = 0; i < sparse; ++i) {
    const Rows rows{binary(Maximum, read[2 * i + 1], 0)};
    const Expr shape = concat({batch, expand_dims(rows.longest(), 0)}, 0);
    results[i] = emit(ops::NonZero{}, {reshape(rows.reaches(rows.longest()), shape)});
    results[sparse + i] = read[2 * i];
    results[2 * sparse + i] = shape;
  }
  for (size_t i = sparse; i < op.keys.size(); ++i) {
    const PartialShape& shape = shapes[i - sparse];
    const Expr table =
        dense_feature(read[2 * i], read[2 * i + 1], op.keys[i], shape, c.input(first_default + i - sparse));
    results.push_back(reshape(table, concat({batch, batch.ints(*shape)}, 0)));
  }
  return results;
}

}  // namespace

void add_text_ops(Table& table) {
  table.add("StringLower StringUpper", change_case);
  table.add_same("StringStrip", EditStrings{EditStrings::Kind::Strip}, 1);
  table.add("StaticRegexReplace", [](Context& c) {
    return emit(ops::ReplaceMatches(c.attrs().string("pattern"), c.attrs().string("rewrite"),
                                    c.attrs().flag("replace_global", true)),
                {c.input(0)});
  });
  table.add("StringLength", length);
  table.add("StringToNumber", to_number);
  table.add("StringToHashBucketFast", hash_bucket);
  table.add("StringJoin", join_strings);
  table.add("StringSplit", [](Context& c) {
    return emit_all(ops::SplitStrings{true, !c.attrs().flag("skip_empty", true)}, c.inputs(0, 2));
  });
  table.add("StringSplitV2", [](Context& c) {
    return emit_all(ops::SplitStrings{.most_splits = c.attrs().integer("maxsplit", -1)}, c.inputs(0, 2));
  });
  table.add("StringNGrams", ngrams);
  table.add("RaggedTensorToTensor", ragged_to_dense);
  table.add("ParseExample ParseExampleV2", parse_examples);
}

}  // namespace thaw::tf

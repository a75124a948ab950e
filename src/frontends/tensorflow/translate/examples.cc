// tf.Example and tf.SequenceExample. Each op gives its sparse features first, then the dense and the ragged ones, and
// within each kind all the features' first tensors before their second.
#include <algorithm>

#include "frontends/tensorflow/formats/example.h"
#include "frontends/tensorflow/translate/rows.h"
#include "ops/rules.h"

namespace thaw::tf {
namespace {

using enum ops::Binary::Kind;
using Keys = std::vector<std::string>;

struct Feature {
  enum class Kind : std::uint8_t { Sparse, Dense, Ragged };
  Kind kind;
  DType dtype;
  PartialShape shape;
  DType splits_dtype = DType::Int64;
};

/// The features that the attributes with these names list, in the order of their keys.
std::vector<Feature> features_of(const Attrs& attrs, const std::string& prefix, std::string_view dense_types) {
  std::vector<Feature> features;
  for (const DataType type : attrs.data_types(prefix + "sparse_types"))
    features.push_back({Feature::Kind::Sparse, decode_dtype(type.number)});
  const std::vector<DataType> dense = attrs.data_types(dense_types);
  const std::vector<PartialShape> shapes = attrs.shapes(prefix + "dense_shapes");
  const std::vector<DataType> ragged = attrs.data_types(prefix + "ragged_value_types");
  const std::vector<DataType> splits = attrs.data_types(prefix + "ragged_split_types");
  require(dense.size() == shapes.size() && ragged.size() == splits.size(),
          "its features' types and shapes do not agree");
  for (size_t i = 0; i < dense.size(); ++i)
    features.push_back({Feature::Kind::Dense, decode_dtype(dense[i].number), shapes[i]});
  for (size_t i = 0; i < ragged.size(); ++i)
    features.push_back({Feature::Kind::Ragged, decode_dtype(ragged[i].number), {}, decode_dtype(splits[i].number)});
  return features;
}

size_t count_dense(const std::vector<Feature>& features) {
  return std::ranges::count(features, Feature::Kind::Dense, &Feature::kind);
}

/// The strings of the inputs [first, end).
Keys keys_at(const Context& c, size_t first, size_t end) {
  Keys keys;
  for (size_t i = first; i < end; ++i) {
    require(c.input(i).constant(), ErrorKind::Unsupported, "the names of the features must be constant");
    const auto names = c.input(i).constant()->values<std::string>();
    keys.insert(keys.end(), names.begin(), names.end());
  }
  return keys;
}

/// The serialized examples, which are a vector or one scalar.
class Parser {
 public:
  explicit Parser(Expr serialized) : batch_(shape_of(serialized)), all_(reshape(serialized, {-1})) {}

  Exprs features(const std::vector<Feature>& features, const Keys& keys, const Context& c, size_t first_default) const {
    ReadFeatures op{keys, dtypes_of(features, keys)};
    const bool is_context = c.op().find("Sequence") != std::string::npos;
    for (const Feature& feature : features)
      op.skips_kindless.push_back(feature.kind == Feature::Kind::Dense && !is_context);
    const Exprs read = ops::emit_all(op, {all_});
    std::vector<Exprs> results;
    for (size_t i = 0; i < features.size(); ++i) {
      const Expr values = read[2 * i];
      const Expr counts = read[2 * i + 1];
      const Rows rows = Rows::of_lengths(binary(Maximum, counts, 0));
      switch (features[i].kind) {
        case Feature::Kind::Sparse: results.push_back(sparse({rows}, values)); break;
        case Feature::Kind::Dense:
          results.push_back({dense(values, counts, keys[i], features[i].shape, c.input(first_default++))});
          break;
        case Feature::Kind::Ragged: results.push_back({values, cast(rows.splits, features[i].splits_dtype)}); break;
      }
    }
    return arranged(features, results);
  }

  /// `may_lack` says of each dense list, by its key and its number, whether an example may be without it.
  Exprs lists(const std::vector<Feature>& features, const Keys& keys, bool gives_lengths,
              const std::function<Expr(const std::string&, int64_t)>& may_lack) const {
    const Exprs read = ops::emit_all(ReadFeatureLists{keys, dtypes_of(features, keys)}, {all_});
    std::vector<Exprs> results;
    int64_t dense_count = 0;
    for (size_t i = 0; i < features.size(); ++i) {
      const Feature& feature = features[i];
      const Expr values = read[3 * i];
      const Rows items = Rows::of_lengths(read[3 * i + 1]);
      const Rows steps = Rows::of_lengths(binary(Maximum, read[3 * i + 2], 0));
      if (feature.kind == Feature::Kind::Sparse) {
        results.push_back(sparse({steps, items}, values));
      } else if (feature.kind == Feature::Kind::Ragged) {
        results.push_back({values, cast(steps.splits, feature.splits_dtype), cast(items.splits, feature.splits_dtype)});
      } else {
        check(binary(Or, binary(GreaterEqual, read[3 * i + 2], 0), may_lack(keys[i], dense_count++)),
              text("each example needs the feature list '{}'", keys[i]));
        const Shape shape = fixed(feature.shape, keys[i]);
        check(binary(Equal, items.lengths(), values.integer(element_count(shape))),
              text("each step needs {} values of the feature list '{}'", element_count(shape), keys[i]));
        const Expr zero = values.with(Tensor(values.dtype(), {}));
        results.push_back({series(steps, values, shape, zero)});
        if (gives_lengths) results.back().push_back(reshape(steps.lengths(), batch_));
      }
    }
    return arranged(features, results);
  }

 private:
  static std::vector<DType> dtypes_of(const std::vector<Feature>& features, const Keys& keys) {
    require(features.size() == keys.size(), "its features' names and types do not agree");
    std::vector<DType> dtypes(features.size());
    std::ranges::transform(features, dtypes.begin(), &Feature::dtype);
    return dtypes;
  }

  static Shape fixed(const PartialShape& shape, const std::string& key) {
    require(shape && std::ranges::count(*shape, -1) == 0, "the feature '{}' has no fixed shape", key);
    return *shape;
  }

  static Exprs arranged(const std::vector<Feature>& features, const std::vector<Exprs>& results) {
    Exprs outputs;
    for (const auto kind : {Feature::Kind::Sparse, Feature::Kind::Dense, Feature::Kind::Ragged}) {
      for (size_t part = 0; part < 3; ++part) {
        for (size_t i = 0; i < features.size(); ++i) {
          if (features[i].kind == kind && part < results[i].size()) outputs.push_back(results[i][part]);
        }
      }
    }
    return outputs;
  }

  Exprs sparse(const std::vector<Rows>& levels, Expr values) const {
    Exprs shape{batch_};
    for (const Rows& level : levels) shape.push_back(expand_dims(level.longest(), 0));
    const Expr axes = range_to(size_of(batch_) + levels.size()) + (1 - size_of(batch_));
    return {gather(ragged_indices(levels, size_of(values)), axes, 1), values, concat(shape, 0)};
  }

  /// [batch..., steps, shape...]
  Expr series(const Rows& steps, Expr values, const Shape& shape, Expr padding) const {
    const Expr count = gather(steps.splits, steps.count());
    const Expr each = reshape(values, concat({expand_dims(count, 0), values.ints(shape)}, 0));
    const Expr table = steps.padded(each, steps.longest(), padding);
    return reshape(table, concat({batch_, expand_dims(steps.longest(), 0), values.ints(shape)}, 0));
  }

  Expr dense(Expr values, Expr counts, const std::string& key, const PartialShape& declared, Expr otherwise) const {
    const Expr present = binary(Maximum, counts, 0);
    if (declared && !declared->empty() && declared->front() < 0) {
      const Shape step = fixed(ops::part(*declared, 1), key);
      const Expr size = counts.integer(element_count(step));
      check(binary(Equal, binary(Mod, present, size), 0),
            text("the feature '{}' needs a multiple of {} values", key, element_count(step)));
      return series(Rows::of_lengths(present / size), values, step, reshape(otherwise, Ints{}));
    }
    const Shape shape = fixed(declared, key);
    const Expr size = counts.integer(element_count(shape));
    const Expr may_lack = binary(And, binary(Less, counts, 0), binary(Greater, size_of(otherwise), 0));
    check(binary(Or, binary(Equal, counts, size), may_lack),
          text("each example needs {} values of the feature '{}'", element_count(shape), key));
    const Expr defaults = first_or(otherwise, size, values.with(Tensor(values.dtype(), {})));
    const Expr starts = select(binary(Less, counts, 0), size_of(values), Rows::of_lengths(present).starts());
    const Expr table = gather(concat({values, defaults}, 0), expand_dims(starts, 1) + range_to(size));
    return reshape(table, concat({batch_, batch_.ints(shape)}, 0));
  }

  Expr batch_;
  Expr all_;
};

Keys keys_in(const Attrs& attrs, const std::string& prefix) {
  return ops::joined(attrs.strings(prefix + "sparse_keys"), attrs.strings(prefix + "dense_keys"));
}

/// (serialized, names, keys..., defaults...), or without the middle two.
Results parse_example(Context& c) {
  const std::vector<Feature> features = features_of(c.attrs(), "", "Tdense");
  require(c.input_count() > count_dense(features), "it lacks the features' defaults");
  const size_t first_default = c.input_count() - count_dense(features);
  const Keys keys = c.op() == "ParseSingleExample" ? keys_in(c.attrs(), "") : keys_at(c, 2, first_default);
  return Parser(c.input(0)).features(features, keys, c, first_default);
}

/// The three versions differ in where they keep the keys, and in how they mark the lists that may be missing.
Results parse_sequence_example(Context& c) {
  const std::vector<Feature> context = features_of(c.attrs(), "context_", "Tcontext_dense");
  const std::vector<Feature> lists = features_of(c.attrs(), "feature_list_", "feature_list_dense_types");
  const Parser parser(c.input(0));
  const auto parse = [&](const Keys& context_keys, const Keys& list_keys, size_t first_default, const auto& may_lack) {
    return ops::joined(parser.features(context, context_keys, c, first_default),
                       parser.lists(lists, list_keys, c.op() != "ParseSingleSequenceExample", may_lack));
  };
  if (c.op() == "ParseSequenceExampleV2") {
    return parse(keys_at(c, 2, 5), keys_at(c, 5, 8), 9, [&](const std::string& /*key*/, int64_t list) {
      return gather(c.input(8), c.input(8).integer(list));
    });
  }
  const bool has_attributes = c.op() == "ParseSequenceExample";
  const Keys optional =
      has_attributes ? c.attrs().strings("feature_list_dense_missing_assumed_empty") : keys_at(c, 1, 2);
  const auto may_lack = [&](const std::string& key, int64_t /*list*/) {
    return c.constant(scalar_tensor(std::ranges::count(optional, key) > 0));
  };
  if (has_attributes) return parse(keys_in(c.attrs(), "context_"), keys_in(c.attrs(), "feature_list_"), 2, may_lack);
  const size_t first_list = 2 + context.size();
  return parse(keys_at(c, 2, first_list), keys_at(c, first_list, first_list + lists.size()), first_list + lists.size(),
               may_lack);
}

}  // namespace

void add_example_ops(Table& table) {
  table.add("ParseExample ParseExampleV2 ParseSingleExample", parse_example);
  table.add("ParseSequenceExample ParseSequenceExampleV2 ParseSingleSequenceExample", parse_sequence_example);
}

}  // namespace thaw::tf

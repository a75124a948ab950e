// Functions that make, reshape, slice and join tensors.
#include "core/spending.h"
#include "frontends/keras/functions/arguments.h"
#include "ops/gather.h"
#include "ops/movement.h"
#include "ops/rules.h"
#include "ops/shape.h"
#include "ops/slice.h"

namespace thaw::keras {
namespace {

int64_t axis_argument(Context& c, size_t position, int64_t otherwise) {
  const Json& axis = c.argument(position, {"axis", "dim"});
  const Ints axes = axis.is_null() ? Ints{otherwise} : axis.as_ints();
  require(axes.size() == 1, "it takes one axis, and not {}", axis);
  return axes[0];
}

Expr shape_argument(Context& c, size_t position) {
  return reshape(integers(c, c.argument(position, {"shape", "newshape", "dims"})), {-1});
}

Results shape(Context& c) {
  return cast(shape_of(first_tensor(c)), dtype_argument(c, 1, {"out_type"}).value_or(DType::Int32));
}

Results expand(Context& c) {
  Expr x = first_tensor(c);
  Ints axes = c.argument(1, {"axis", "dim"}).as_ints();
  for (int64_t& axis : axes) axis = axes.size() > 1 ? normalize_axis(axis, known_rank(x) + std::ssize(axes)) : axis;
  std::ranges::sort(axes);
  for (const int64_t axis : axes) x = expand_dims(x, axis);
  return x;
}

Results squeeze_function(Context& c) {
  const Json& axes = c.argument(1, {"axis", "squeeze_dims"});
  return squeeze(first_tensor(c), axes.is_null() ? Ints() : axes.as_ints());
}

Results transpose_function(Context& c) {
  const Expr x = first_tensor(c);
  const Json& given = c.argument(1, {"perm", "axes"});
  Ints order = given.is_null() ? iota(known_rank(x)) : given.as_ints();
  if (given.is_null()) std::ranges::reverse(order);
  for (int64_t& axis : order) axis = normalize_axis(axis, std::ssize(order));
  return transpose(x, order);
}

Expr swap_axes(Expr x, int64_t first, int64_t second) {
  Ints order = iota(known_rank(x));
  std::swap(order[normalize_axis(first, known_rank(x))], order[normalize_axis(second, known_rank(x))]);
  return transpose(x, order);
}

Results move_axis(Context& c) {
  const Expr x = first_tensor(c);
  const int64_t source = normalize_axis(c.integer("source"), known_rank(x));
  Ints order = iota(known_rank(x));
  order.erase(order.begin() + source);
  order.insert(order.begin() + normalize_axis(c.integer("destination"), known_rank(x)), source);
  return transpose(x, order);
}

Results concatenate(Context& c) {
  return concat(first_list(c, 1), axis_argument(c, is_raw(c) ? c.positional_count() - 1 : 1, 0));
}

Results stack_function(Context& c) {
  return stack(first_list(c), is_raw(c) ? c.integer("axis", 0) : axis_argument(c, 1, 0));
}

Exprs split_evenly(Expr x, int64_t axis, int64_t count) {
  require(count > 0, "it cannot make {} parts", count);
  count_nodes(count);
  return split(x, axis, count);
}

Results unstack(Context& c) {
  const Expr x = first_tensor(c);
  const int64_t axis = c.integer("axis", 0);
  Exprs parts = split_evenly(x, axis, c.option("num").is_null() ? known_size(x, axis) : c.count("num"));
  for (Expr& part : parts) part = squeeze(part, {axis});
  return parts;
}

/// TensorFlow lists the sizes of the parts, and Keras the places between them.
Results split_function(Context& c) {
  if (c.layer().op == "tf.raw_ops.Split")
    return split_evenly(c.tensor(c.argument(1, {})), axis_argument(c, 0, 0), c.count("num_split"));
  c.ignore({"num", "num_split"});
  const Expr x = first_tensor(c);
  const Json& parts = c.argument(1, {"num_or_size_splits", "indices_or_sections"});
  const int64_t axis = axis_argument(c, 2, 0);
  if (!parts.is_list()) return split_evenly(x, axis, parts.as_integer());
  if (!c.layer().is_operation())
    return emit_all(ops::Split{std::ssize(parts.items)}, {x, x.integer(axis), integers(c, parts)});
  const Ints bounds = ops::joined(ops::joined({0}, parts.as_ints()), {kMostElements});
  Exprs pieces;
  for (size_t i = 0; i + 1 < bounds.size(); ++i)
    pieces.push_back(slice_axis(x, axis, x.integer(bounds[i]), x.integer(bounds[i + 1])));
  return pieces;
}

/// Python's x[...], where None is a new axis.
Results get_item(Context& c) {
  constexpr size_t kMostEntries = 31;
  const Expr x = first_tensor(c);
  const Json& key = c.argument(1, {"slice_spec", "key"});
  const std::vector<Json> entries = key.is_list() ? key.items : std::vector{key};
  require(entries.size() <= kMostEntries, "it has too many indices");
  ops::StridedSlice op;
  Exprs begins{x.ints({})};
  Exprs ends = begins;
  Exprs steps = begins;
  for (size_t i = 0; i < entries.size(); ++i) {
    const int64_t bit = int64_t{1} << i;
    const Json& entry = entries[i]["class_name"].is("__slice__") ? entries[i]["config"] : entries[i];
    const auto bound = [&](const Json& value, int64_t otherwise) {
      const Expr number = value.is_null() ? x.integer(otherwise) : c.tensor(value, DType::Int64);
      require(number.type().has_rank(0) && is_integer(number.dtype()), ErrorKind::Unsupported,
              "an index that is a list or a mask is not supported");
      return reshape(cast(number, DType::Int64), {1});
    };
    const bool is_index = !entry.is_null() && !entry.is_object();
    if (entry.is_null()) op.new_axis_mask |= bit;
    if (entry["class_name"].is("__ellipsis__")) op.ellipsis_mask |= bit;
    if (is_index) op.shrink_mask |= bit;
    if (entry.has("start") && entry["start"].is_null()) op.begin_mask |= bit;
    if (entry.has("stop") && entry["stop"].is_null()) op.end_mask |= bit;
    require(!entry.is_object() || entry.has("start") || (op.ellipsis_mask & bit) != 0, "{} is no index", entry);
    begins.push_back(bound(is_index ? entry : entry["start"], 0));
    ends.push_back(is_index ? begins.back() + 1 : bound(entry["stop"], 0));
    steps.push_back(bound(entry["step"], 1));
  }
  return emit(op, {x, concat(begins, 0), concat(ends, 0), concat(steps, 0)});
}

Results strided_slice(Context& c) {
  const ops::StridedSlice op{c.integer("begin_mask", 0), c.integer("end_mask", 0), c.integer("ellipsis_mask", 0),
                             c.integer("new_axis_mask", 0), c.integer("shrink_axis_mask", 0)};
  const Expr begin = integers(c, c.argument(1, {"begin"}));
  const Json& strides = c.argument(3, {"strides"});
  return emit(op, {first_tensor(c), begin, integers(c, c.argument(2, {"end"})),
                   strides.is_null() ? begin * 0 + 1 : integers(c, strides)});
}

Results slice_function(Context& c) {
  return emit(ops::Slice{}, {first_tensor(c), integers(c, c.argument(1, {"begin", "start_indices"})),
                             integers(c, c.argument(2, {"size", "shape"}))});
}

Results gather_function(Context& c) {
  c.ignore({"validate_indices", "partition_strategy"});
  const Expr x = first_tensor(c);
  const int64_t batch_dims = c.integer("batch_dims", 0);
  return emit(ops::Gather{batch_dims},
              {x, integers(c, c.argument(1, {"indices", "ids"})), x.integer(axis_argument(c, 2, batch_dims))});
}

/// An index may count from the end.
Results take(Context& c) {
  const Expr x = c.option("axis").is_null() ? reshape(first_tensor(c), {-1}) : first_tensor(c);
  const int64_t axis = c.integer("axis", 0);
  const Expr indices = integers(c, c.argument(1, {"indices"}));
  return gather(x, select(binary(Less, indices, 0), indices + dim_of(x, axis), indices), axis);
}

Results pad(Context& c) {
  using enum ops::Pad::Mode;
  const Expr x = first_tensor(c);
  const Expr amounts = broadcast_to(integers(c, c.argument(1, {"paddings", "pad_width"})), x.ints({known_rank(x), 2}));
  std::string mode = c.word("mode", "constant");
  std::ranges::transform(mode, mode.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const Json& fill = c.argument(2, {"constant_values"});
  if (mode == "reflect" || mode == "symmetric")
    return emit(ops::Pad{mode == "reflect" ? Reflect : Symmetric}, {x, amounts});
  require(mode == "constant", ErrorKind::Unsupported, "the mode '{}' is not supported", mode);
  return fill.is_null() ? emit(ops::Pad{}, {x, amounts}) : emit(ops::Pad{}, {x, amounts, c.tensor(fill, x.dtype())});
}

/// Keras lines the counts up with the last axes.
Results tile(Context& c) {
  Expr x = first_tensor(c);
  const Expr counts = reshape(integers(c, c.argument(1, {"multiples", "repeats"})), {-1});
  require(known_size(counts, 0) <= kMostAxes, "it has too many counts");
  while (known_rank(x) < known_size(counts, 0)) x = expand_dims(x, 0);
  return emit(ops::Tile{}, {x, concat({x.ints(Ints(known_rank(x) - known_size(counts, 0), 1)), counts}, 0)});
}

Results repeat_function(Context& c) {
  const Expr x = c.option("axis").is_null() ? reshape(first_tensor(c), {-1}) : first_tensor(c);
  const int64_t axis = normalize_axis(c.integer("axis", 0), known_rank(x));
  const Json& counts = c.option("repeats");
  if (counts.is_number()) return repeat(x, axis, c.count("repeats"));
  const Expr count = reshape(integers(c, counts), Ints{});
  return gather(x, range_to(dim_of(x, axis) * count) / count, axis);
}

Results reverse(Context& c) {
  const Expr x = first_tensor(c);
  const Json& axes = c.argument(1, {"axis"});
  return emit(ops::Reverse{}, {x, x.ints(axes.is_null() ? iota(known_rank(x)) : axes.as_ints())});
}

Results roll(Context& c) {
  Expr x = first_tensor(c);
  const Ints shifts = c.argument(1, {"shift"}).as_ints();
  const Ints axes = c.argument(2, {"axis"}).as_ints();
  require(shifts.size() == 1 || shifts.size() == axes.size(), "it needs a shift for each axis");
  for (size_t i = 0; i < axes.size(); ++i) {
    const Expr size = dim_of(x, axes[i]);
    x = gather(x, binary(FloorMod, range_to(size) - x.integer(shifts[i % shifts.size()]), size), axes[i]);
  }
  return x;
}

Results one_hot(Context& c) {
  const Json& on = c.argument(2, {"on_value"});
  const Json& off = c.argument(3, {"off_value"});
  const Expr is_on =
      frontends::is_class(first_tensor(c), integers(c, c.argument(1, {"depth", "num_classes"})), c.integer("axis", -1));
  const DType dtype = dtype_argument(c, 5, {"dtype"}).value_or(on.is_null() ? DType::Float32 : c.tensor(on).dtype());
  return select(is_on, cast(on.is_null() ? is_on.integer(1) : c.tensor(on), dtype),
                cast(off.is_null() ? is_on.integer(0) : c.tensor(off), dtype));
}

template <int kValue>
Results filled_like(Context& c) {
  c.ignore({"optimize"});
  const Expr x = first_tensor(c);
  return broadcast_to(cast(x.integer(kValue), dtype_argument(c, 1, {"dtype"}).value_or(x.dtype())), shape_of(x));
}

template <int kValue>
Results filled(Context& c) {
  const Expr shape = shape_argument(c, 0);
  return broadcast_to(cast(shape.integer(kValue), dtype_argument(c, 1, {"dtype"}).value_or(DType::Float32)), shape);
}

Results range(Context& c) {
  const Json zero = Json::of_integer(0);
  const Json one = Json::of_integer(1);
  const Json& first = c.argument(0, {"start"});
  const Json& limit = c.argument(1, {"limit", "stop"});
  const Json& step = c.argument(2, {"delta", "step"});
  const Expr numbers =
      emit(ops::Range{}, promoted(c, {limit.is_null() ? &zero : &first, limit.is_null() ? &first : &limit,
                                      step.is_null() ? &one : &step}));
  return cast(numbers, dtype_argument(c, 3, {"dtype"}).value_or(numbers.dtype()));
}

}  // namespace

void add_array_functions(Table& table) {
  add_function(table, {"shape", "Shape", ""}, shape);
  add_function(table, {"size", "Size", ""}, [](Context& c) {
    return cast(size_of(first_tensor(c)), dtype_argument(c, 1, {"out_type"}).value_or(DType::Int32));
  });
  add_function(table, {"keras.backend.batch_flatten", "", ""}, [](Context& c) {
    const Expr shape = shape_of(first_tensor(c));
    return reshape(first_tensor(c),
                   concat({slice(shape, 0, 1), reduce(Reduction::Prod, slice(shape, 1), {0}, true)}, 0));
  });
  add_function(table, {"reshape", "Reshape", "Reshape"},
               [](Context& c) { return reshape(first_tensor(c), shape_argument(c, 1)); });
  add_function(table, {"", "", "Ravel"}, [](Context& c) { return reshape(first_tensor(c), {-1}); });
  add_function(table, {"ensure_shape", "", ""},
               [](Context& c) { return emit(ops::EnsureShape{c.option("shape").as_shape()}, {first_tensor(c)}); });
  add_function(table, {"broadcast_to", "BroadcastTo", "BroadcastTo"},
               [](Context& c) { return broadcast_to(first_tensor(c), shape_argument(c, 1)); });
  add_function(table, {"expand_dims", "ExpandDims", "ExpandDims"}, expand);
  add_function(table, {"squeeze", "Squeeze", "Squeeze"}, squeeze_function);
  add_function(table, {"transpose", "Transpose", "Transpose"}, transpose_function);
  add_function(table, {"linalg.matrix_transpose", "", ""},
               [](Context& c) { return swap_axes(first_tensor(c), -1, -2); });
  add_function(table, {"", "", "Swapaxes"},
               [](Context& c) { return swap_axes(first_tensor(c), c.integer("axis1"), c.integer("axis2")); });
  add_function(table, {"", "", "Moveaxis"}, move_axis);
  add_function(table, {"concat", "ConcatV2", "Concatenate"}, concatenate);
  add_function(table, {"stack", "Pack", "Stack"}, stack_function);
  add_function(table, {"unstack", "Unpack", "Unstack"}, unstack);
  add_function(table, {"split", "Split SplitV", "Split"}, split_function);
  add_function(table, {"__operators__.getitem", "", "GetItem"}, get_item);
  add_function(table, {"strided_slice", "StridedSlice", ""}, strided_slice);
  add_function(table, {"slice", "Slice", "Slice"}, slice_function);
  add_function(table, {"gather nn.embedding_lookup", "GatherV2", ""}, gather_function);
  add_function(table, {"gather_nd", "GatherNd", ""}, [](Context& c) {
    require(c.integer("batch_dims", 0) == 0 && c.word("bad_indices_policy", "").empty(), ErrorKind::Unsupported,
            "batch_dims and bad_indices_policy are not supported");
    return emit(ops::GatherNd{}, {first_tensor(c), integers(c, c.argument(1, {"indices"}))});
  });
  add_function(table, {"", "", "Take"}, take);
  add_function(table, {"pad", "Pad PadV2 MirrorPad", "Pad"}, pad);
  add_function(table, {"tile", "Tile", "Tile"}, tile);
  add_function(table, {"repeat", "", "Repeat"}, repeat_function);
  add_function(table, {"reverse", "ReverseV2", "Flip"}, reverse);
  add_function(table, {"roll", "Roll", "Roll"}, roll);
  add_function(table, {"one_hot", "OneHot", "OneHot"}, one_hot);
  add_function(table, {"zeros_like", "ZerosLike", "ZerosLike"}, filled_like<0>);
  add_function(table, {"ones_like", "OnesLike", "OnesLike"}, filled_like<1>);
  add_function(table, {"zeros", "", ""}, filled<0>);
  add_function(table, {"ones", "", ""}, filled<1>);
  add_function(table, {"fill", "Fill", ""},
               [](Context& c) { return broadcast_to(c.tensor(c.argument(1, {"value"})), shape_argument(c, 0)); });
  add_function(table, {"range", "Range", "Arange"}, range);
}

}  // namespace thaw::keras

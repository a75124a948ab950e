#include <algorithm>
#include <cmath>
#include <limits>

#include "frontends/tensorflow/opencv/dialect.h"
#include "ops/movement.h"
#include "ops/normalize.h"
#include "ops/resize.h"
#include "ops/suppression.h"

namespace thaw::tf::opencv {
namespace {

using enum ops::Binary::Kind;
using Floats = std::vector<float>;

/// The dialect writes numbers as integers, as floats or as tensors. Empty where the attribute is absent.
Floats numbers(const Attrs& attrs, std::string_view name) {
  if (!attrs.has(name)) return {};
  const auto& values = attrs.all().find(name)->second.values;
  const Tensor given = std::holds_alternative<Ints>(values)     ? vector_tensor(attrs.ints(name))
                       : std::holds_alternative<Floats>(values) ? vector_tensor(attrs.reals(name))
                                                                : attrs.tensor(name);
  // Each size is paired with each ratio.
  constexpr int64_t kMostNumbers = 1000;
  require(given.size() <= kMostNumbers, "the attribute '{}' has over {} numbers", name, kMostNumbers);
  const Tensor tensor = converted(given, DType::Float32);
  return {tensor.data<float>(), tensor.data<float>() + tensor.size()};
}

void refuse_attributes(const Attrs& attrs, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names)
    require(!attrs.has(name), ErrorKind::Unsupported, "the attribute '{}' is not supported", name);
  require(attrs.flag("normalized_bbox", true), ErrorKind::Unsupported, "boxes in pixels are not supported");
}

/// The width and the height of each box around a cell, in pixels.
Floats prior_sizes(const Attrs& attrs) {
  Floats sizes;
  const Floats widths = numbers(attrs, "width");
  const Floats heights = numbers(attrs, "height");
  require(widths.size() == heights.size(), "it must have as many widths as heights");
  for (size_t i = 0; i < widths.size(); ++i) sizes.insert(sizes.end(), {widths[i], heights[i]});
  if (!sizes.empty()) return sizes;

  Floats ratios;
  for (const float ratio : numbers(attrs, "aspect_ratio")) {
    const auto is_same = [&](float other) { return std::fabs(other - ratio) < 1e-6F; };
    if (is_same(1) || std::ranges::any_of(ratios, is_same)) continue;
    ratios.push_back(ratio);
    if (attrs.flag("flip", true)) ratios.push_back(1 / ratio);
  }
  const Floats smallest = numbers(attrs, "min_size");
  const Floats largest = numbers(attrs, "max_size");
  require(!smallest.empty(), "it needs min_size, or width and height");
  for (size_t i = 0; i < smallest.size(); ++i) {
    sizes.insert(sizes.end(), 2, smallest[i]);
    if (i < largest.size() && largest[i] > 0) sizes.insert(sizes.end(), 2, std::sqrt(smallest[i] * largest[i]));
    for (const float ratio : ratios)
      sizes.insert(sizes.end(), {smallest[i] * std::sqrt(ratio), smallest[i] / std::sqrt(ratio)});
  }
  return sizes;
}

/// (features, image) -> [1, 2, 4 * boxes]: the boxes as x1, y1, x2, y2 in shares of the image, and their variances.
Results prior_box(Context& c) {
  const Attrs& attrs = c.attrs();
  refuse_attributes(attrs, {"scales", "offset_h", "offset_w", "step_h", "step_w"});
  const auto width_and_height = [&](size_t input) { return gather(shape_of(c.input(input)), c.input(0).ints({2, 1})); };
  const Expr cells = width_and_height(0);
  const Expr image = cast(width_and_height(1), DType::Float32);
  const Floats given_step = numbers(attrs, "step");
  const Expr step = given_step.empty() ? image / cast(cells, DType::Float32) : image.scalar(given_step[0]);

  const Expr cell = range_to(reduce(ops::Reduce::Kind::Prod, cells, {0}));
  const Expr columns = slice(cells, 0, 1);
  const Expr place = cast(stack({binary(FloorMod, cell, columns), binary(FloorDiv, cell, columns)}, 1), DType::Float32);
  const Expr centre = expand_dims((place + attrs.real("offset", 0.5F)) * step, 1);
  const Expr reach = reshape(c.constant(vector_tensor(prior_sizes(attrs))), {-1, 2}) * 0.5;
  Expr boxes = concat({(centre - reach) / image, (centre + reach) / image}, 2);
  if (attrs.flag("clip", true)) boxes = emit(ops::Clamp{0, 1}, {boxes});
  const Floats variances = attrs.has("variance") ? numbers(attrs, "variance") : Floats{0.1F};
  return reshape(stack({boxes, broadcast_to(c.constant(vector_tensor(variances)), shape_of(boxes))}), {1, 2, -1});
}

/// [batch, priors, 1 or classes, 4], as x1, y1, x2, y2.
Expr decode_boxes(Context& c, int64_t boxes_each) {
  const Attrs& attrs = c.attrs();
  const auto of_priors = [&](int64_t row) {
    return reshape(gather(c.input(2), c.input(2).integer(row), 1), {-1, 1, 4});
  };
  Expr offsets =
      reshape(c.input(0), concat({slice(shape_of(c.input(0)), 0, 1), c.input(0).ints({-1, boxes_each, 4})}, 0));
  if (attrs.flag("loc_pred_transposed", false)) offsets = gather(offsets, offsets.ints({1, 0, 3, 2}), 3);
  if (!attrs.flag("variance_encoded_in_target", false)) offsets = offsets * of_priors(1);

  std::string code = attrs.string("code_type");
  std::ranges::transform(code, code.begin(),
                         [](unsigned char letter) { return static_cast<char>(std::toupper(letter)); });
  if (code == "CORNER") return of_priors(0) + offsets;
  require(code == "CENTER_SIZE", ErrorKind::Unsupported, "the code type '{}' is not supported", code);
  const Exprs corners = split(of_priors(0), -1, 2);
  const Exprs changes = split(offsets, -1, 2);
  const Expr size = corners[1] - corners[0];
  const Expr centre = changes[0] * size + (corners[0] + size * 0.5);
  const Expr reach = unary(ops::Unary::Kind::Exp, changes[1]) * size * 0.5;
  return concat({centre - reach, centre + reach}, -1);
}

/// (offsets, scores, priors) -> [1, 1, rows, 7]: image, class, score and box, best first. Unused rows are zeros.
Results detection_output(Context& c) {
  const Attrs& attrs = c.attrs();
  refuse_attributes(attrs, {"eta"});
  const int64_t classes = attrs.integer("num_classes");
  Expr boxes = decode_boxes(c, attrs.flag("share_location") ? 1 : classes);
  if (attrs.flag("clip", false)) boxes = emit(ops::Clamp{0, 1}, {boxes});
  const Expr batch = slice(shape_of(boxes), 0, 1);
  const Expr is_background =
      binary(Equal, range_to(batch.integer(classes)), batch.integer(attrs.integer("background_label_id")));
  const Expr scores = select(is_background, -std::numeric_limits<double>::infinity(),
                             reshape(c.input(1), concat({batch, batch.ints({-1, classes})}, 0)));

  const Expr rows = batch.integer(attrs.integer("keep_top_k"));
  const ops::CombinedSuppression op{.clip_boxes = false, .most_candidates = attrs.integer("top_k", -1)};
  const Exprs found = emit_all(op, {boxes, scores, rows, rows, scores.scalar(attrs.real("nms_threshold")),
                                    scores.scalar(attrs.real("confidence_threshold", 0))});
  const Expr is_used = binary(Less, range_to(rows), expand_dims(cast(found[3], DType::Int64), 1));
  const Expr images = select(is_used, expand_dims(cast(range_to(squeeze(batch, {0})), DType::Float32), 1), 0);
  return reshape(concat({stack({images, found[2], found[1]}, 2), found[0]}, 2), {1, 1, -1, 7});
}

/// (features, detections, size)
Results crop_and_resize(Context& c) {
  const Expr rows = reshape(c.input(1), {-1, 7});
  // OpenCV has no extrapolation, so a sample that rounds to just past the edge must stay inside.
  const Expr boxes = emit(ops::Clamp{0, 1 - 1e-6}, {gather(rows, rows.ints({4, 3, 6, 5}), 1)});
  return emit(ops::CropAndResize{},
              {c.input(0), boxes, cast(gather(rows, rows.integer(0), 1), DType::Int32), c.input(2)});
}

/// (x, factor for the height, factor for the width)
Results resize_by_factors(Context& c) {
  using Method = ops::Resize::Method;
  ops::Resize op{c.op().ends_with("Bilinear") ? Method::Bilinear : Method::Nearest};
  if (c.attrs().flag("align_corners", false)) op.sampling = ops::Sampling::AlignCorners;
  if (c.attrs().flag("half_pixel_centers", false)) op.sampling = ops::Sampling::HalfPixel;
  const auto factor = [&](size_t input) { return reshape(cast(c.input(input), DType::Float32), {1}); };
  const Expr size = cast(slice(shape_of(c.input(0)), 1, 3), DType::Float32) * concat({factor(1), factor(2)}, 0);
  return emit(op, {c.input(0), cast(size, DType::Int64)});
}

/// A size of 0 keeps the input's.
Results reshape_keeping(Context& c) {
  const Expr wanted = cast(c.input(1), DType::Int64);
  const Expr own = gather(concat({shape_of(c.input(0)), wanted}, 0), range_to(size_of(wanted)));
  return reshape(c.input(0), select(binary(Equal, wanted, 0), own, wanted));
}

Results l2_normalize(Context& c) {
  require(c.input(1).constant(), "its axes must be constant");
  return emit(ops::L2Normalize{to_ints(*c.input(1).constant()), 1e-10}, {c.input(0)});
}

Results swap_pairs(Context& c) {
  const int64_t axis = c.attrs().integer("axis");
  return gather(c.input(0), binary(Xor, range_to(dim_of(c.input(0), axis)), 1), axis);
}

}  // namespace

void add_ops(Table& table) {
  const auto add = [&](std::string_view op, const Translator& translator) {
    table.add(text("{}{}", kPrefix, op), translator);
  };
  add("PriorBox", prior_box);
  add("DetectionOutput", detection_output);
  add("CropAndResize", crop_and_resize);
  add("ResizeBilinear", resize_by_factors);
  add("ResizeNearestNeighbor", resize_by_factors);
  add("Reshape", reshape_keeping);
  add("L2Normalize", l2_normalize);
  add("SwapPairs", swap_pairs);
  add("Flatten", [](Context& c) {
    return reshape(c.input(0), concat({slice(shape_of(c.input(0)), 0, 1), c.input(0).ints({-1})}, 0));
  });
  add("Softmax", [](Context& c) { return emit(ops::Softmax{c.attrs().integer("axis", -1)}, {c.input(0)}); });
  add("Mul", [](Context& c) {
    const Expr rank = rank_of(c.input(0));
    return c.input(0) *
           padded_to_rank(c.input(1), rank - binary(FloorMod, rank.integer(c.attrs().integer("axis")), rank));
  });
  add("Const", [](Context& c) {
    const Expr value = c.constant(c.attrs().tensor("value"));
    return is_half(value.dtype()) ? cast(value, DType::Float32) : value;
  });
}

}  // namespace thaw::tf::opencv

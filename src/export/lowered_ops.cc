#include "export/lowered_ops.h"

#include "ops/conv.h"
#include "ops/rules.h"

namespace thaw::exporting {
namespace {

void resolve_padding(Geometry& geometry, const Dims& x) {
  geometry.is_fixed = true;
  for (int64_t axis = 0; axis < geometry.window.rank(); ++axis) {
    const bool is_pointwise = geometry.window.same && geometry.kernel[axis] == 1;
    const auto extent =
        is_pointwise ? ops::Window::Extent{} : geometry.window.resolve(axis, x[axis + 1], geometry.kernel[axis]);
    geometry.is_fixed = geometry.is_fixed && extent.before.is_number() && extent.after.is_number();
    geometry.before.push_back(extent.before.is_number() ? extent.before.number() : 0);
    geometry.after.push_back(extent.after.is_number() ? extent.after.number() : 0);
  }
}

void resolve_cropping(Geometry& geometry, const Dims& x, const Dims& y) {
  const ops::Window& window = geometry.window;
  geometry.is_fixed = true;
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    const Dim excess = (x[axis + 1] - 1) * window.strides[axis] + geometry.reach(axis) - y[axis + 1];
    geometry.is_fixed = geometry.is_fixed && excess.is_number();
    geometry.before.push_back(window.same ? std::max<int64_t>(excess.number(), 0) / 2 : window.before[axis]);
    geometry.after.push_back(excess.number() - geometry.before.back());
    geometry.is_fixed = geometry.is_fixed && geometry.after.back() > -window.strides[axis];
  }
}

Type in_own_order(const Type& type, const Ints& order) {
  if (!type.has_rank()) return type.without_shape();
  Dims dims = *type.dims;
  for (size_t axis = 0; axis < order.size(); ++axis) dims[order[axis]] = (*type.dims)[axis];
  return {type.dtype, dims};
}

}  // namespace

Ints Geometry::padding_after() const {
  Ints amounts = after;
  for (int64_t& amount : amounts) amount = std::max<int64_t>(amount, 0);
  return amounts;
}

Ints Geometry::output_padding() const {
  Ints amounts = after;
  for (int64_t& amount : amounts) amount = std::max<int64_t>(-amount, 0);
  return amounts;
}

bool Geometry::is_plain_same() const {
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    if (kernel[axis] < window.strides[axis]) return false;
  }
  return window.same && !is_dilated();
}

std::optional<Geometry> geometry_of(const Node& node) {
  if (node.inputs().empty() || !node.input(0)->type.has_rank()) return std::nullopt;
  const Dims& x = *node.input(0)->type.dims;
  if (const auto* pool = node.as<ops::Pool>()) {
    Geometry geometry{pool->window, pool->kernel};
    resolve_padding(geometry, x);
    return geometry;
  }
  const auto* conv = node.as<ops::Conv>();
  const auto* transposed = node.as<ops::ConvTranspose>();
  const auto weights = conv || transposed ? node.input(1)->type.shape() : std::nullopt;
  if (!weights || !node.output()->type.has_rank()) return std::nullopt;
  Geometry geometry{conv ? conv->window : transposed->window, ops::part(*weights, 0, -2),
                    conv ? conv->groups : transposed->groups};
  if (geometry.groups == 0) {
    const int64_t per_group = (*weights)[weights->size() - 2];
    geometry.groups = x.back().is_number() && per_group > 0 ? x.back().number() / per_group : 1;
  }
  conv ? resolve_padding(geometry, x) : resolve_cropping(geometry, x, *node.output()->type.dims);
  return geometry;
}

bool has_open_groups(const Node& node) {
  return node.is<ops::Conv>() && node.as<ops::Conv>()->groups == 0 && !node.input(0)->type.dim(-1).is_number();
}

bool has_usual_padding(const Node& node) {
  const std::optional<Geometry> geometry = geometry_of(node);
  if (!geometry || (node.as<ops::Pool>() && geometry->is_dilated())) return false;
  return geometry->is_fixed || (!node.as<ops::ConvTranspose>() && geometry->is_plain_same());
}

bool repeats_pixels(const Node& node) {
  // Up to here, the float32 inverse of a factor is never too small.
  constexpr int64_t kLargestFactor = 8;
  const auto& op = *node.as<ops::Resize>();
  if (op.sampling == ops::Sampling::AlignCorners) return false;
  for (const int64_t axis : {1, 2}) {
    const std::optional<Dim> factor = exact_div(node.output()->type.dim(axis), node.input(0)->type.dim(axis));
    if (!factor || !factor->is_number() || factor->number() > kLargestFactor) return false;
  }
  return true;
}

OutputTypes Rearranged::infer(const Operands& in) const {
  const Type data = in_own_order(in[0], data_order);
  const Type weights = weight_order.empty() ? Type{} : in_own_order(in[1], weight_order);
  std::vector<const Type*> types{&data};
  for (size_t i = 1; i < in.size(); ++i) types.push_back(i == 1 && !weight_order.empty() ? &weights : &in[i]);
  const Type result = op.infer(Operands(types))[0];
  const Dims own = result.dims_of_rank(std::ssize(data_order));
  Dims dims;
  for (const int64_t axis : data_order) dims.push_back(own[axis]);
  return {{result.dtype, dims}};
}

}  // namespace thaw::exporting

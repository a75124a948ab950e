#include "graph/type.h"

#include <algorithm>

namespace thaw {

bool compatible(const PartialShape& a, const PartialShape& b) {
  return !a || !b || std::ranges::equal(*a, *b, [](int64_t x, int64_t y) { return x == y || x < 0 || y < 0; });
}

PartialShape refined(const PartialShape& a, const PartialShape& b) {
  if (!compatible(a, b)) fail("the shapes {} and {} must be equal", describe(a), describe(b));
  if (!a || !b) return a ? a : b;
  Shape shape(a->size());
  std::ranges::transform(*a, *b, shape.begin(), [](int64_t x, int64_t y) { return std::max(x, y); });
  return shape;
}

PartialShape generalized(const PartialShape& a, const PartialShape& b) {
  if (!a || !b || a->size() != b->size()) return std::nullopt;
  Shape shape(a->size());
  std::ranges::transform(*a, *b, shape.begin(), [](int64_t x, int64_t y) { return x == y ? x : -1; });
  return shape;
}

std::string describe(const PartialShape& shape) {
  if (!shape) return "[*]";
  std::vector<std::string> sizes;
  for (const int64_t size : *shape) sizes.push_back(size < 0 ? "?" : std::to_string(size));
  return text("[{}]", join(sizes, ","));
}

Type Type::of(DType dtype, const PartialShape& shape) {
  if (!shape) return {dtype};
  Dims dims;
  for (const int64_t size : *shape) dims.push_back(size < 0 ? Dim::unknown() : size);
  return {dtype, std::move(dims)};
}

Type Type::of(ListType list) {
  return {.dtype = DType::List, .dims = Dims{}, .list = std::make_shared<const ListType>(std::move(list))};
}

Dims Type::dims_of_rank(int64_t wanted) const {
  if (!dims) return unknown_dims(wanted);
  require(rank() == wanted, "expected a tensor of rank {}, but got {}", wanted, *this);
  return *dims;
}

PartialShape Type::partial_shape() const {
  if (!dims) return std::nullopt;
  Shape shape;
  for (const Dim& dim : *dims) shape.push_back(dim.is_number() ? dim.number() : -1);
  return shape;
}

Type Type::without_shape() const {
  return list ? of(ListType{.dtype = list->dtype, .length = Dim::unknown(), .grows = list->grows}) : Type{dtype};
}

std::string to_string(const Type& type) {
  if (type.list) return text("list<{}{}>", type.list->dtype, describe(type.list->element_shape));
  return text("{}{}", type.dtype, describe(type.partial_shape()));
}

namespace {

ListType common_list(const ListType& a, const ListType& b) {
  require(a.dtype == b.dtype, "a list holds either {} or {}", a.dtype, b.dtype);
  ListType list{a.dtype, a.length == b.length ? a.length : Dim::unknown(), {}, a.blank && b.blank, a.grows || b.grows};
  if (a.blank != b.blank && compatible(a.element_shape, b.element_shape)) {
    list.element_shape = a.blank ? b.element_shape : a.element_shape;
  } else {
    list.element_shape = generalized(a.element_shape, b.element_shape);
  }
  return list;
}

}  // namespace

Type common_type(const Type& a, const Type& b) {
  require(a.dtype == b.dtype, "a value is either {} or {}", a, b);
  if (a.list) return Type::of(common_list(*a.list, *b.list));
  if (!a.dims || !b.has_rank(a.rank())) return {a.dtype};
  Dims dims = *a.dims;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] != (*b.dims)[axis]) dims[axis] = Dim::unknown();
  }
  return {a.dtype, std::move(dims)};
}

}  // namespace thaw

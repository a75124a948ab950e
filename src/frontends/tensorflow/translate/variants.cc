// Optionals, which take a branch's values to its gradient, and serialized sparse tensors, which map_fn iterates over.
// Each such variant is a string, packed as a ragged tensor is.
#include "frontends/tensorflow/translate/attribute_check.h"
#include "frontends/tensorflow/translate/sparse_tensor.h"
#include "ops/ragged.h"
#include "ops/shape.h"

namespace thaw::tf {
namespace {

using enum ops::Binary::Kind;

Expr as_variant(Expr x) { return emit(ops::PackRagged{}, {x}); }

Expr content_of(Expr variant, DType dtype) { return emit(ops::UnpackRagged{dtype}, {variant}); }

Expr no_value(const Context& c) { return c.constant(scalar_tensor(std::string())); }

Results optional_from_value(Context& c) {
  Exprs components = c.inputs();
  for (Expr& component : components) {
    require(component.dtype() != DType::List, ErrorKind::Unsupported,
            "it holds a list, as the gradient of a loop inside a branch does");
    component = as_variant(component);
  }
  return components.size() == 1 ? components[0] : as_variant(stack(components));
}

Results optional_value(Context& c) {
  const std::vector<DataType> types = c.attrs().data_types("output_types");
  const std::vector<PartialShape> shapes = c.attrs().shapes("output_shapes");
  require(types.size() == shapes.size(), "its types and shapes do not agree");
  // Unpacking refuses an optional with no value. A check would make a gradient run that no output needs.
  Exprs components;
  for (int64_t i = 0; i < std::ssize(types); ++i) {
    const Expr packed =
        types.size() == 1 ? c.input(0) : gather(content_of(c.input(0), DType::String), c.input(0).integer(i));
    const Expr component = content_of(packed, carried_dtype(types[i]));
    components.push_back(shapes[i] ? emit(ops::EnsureShape{*shapes[i]}, {component}) : component);
  }
  return components;
}

/// Under XLA it takes the place of an optional with no value. Nothing reads it.
Results fake_value(Context& c) {
  Shape shape = c.attrs().shape("shape").value_or(Shape());
  for (int64_t& size : shape) size = std::max<int64_t>(size, 0);
  const Expr zero = c.constant(Tensor(c.attrs().dtype("dtype"), {}));
  return broadcast_to(zero, zero.ints(shape));
}

void require_variants(const Context& c, std::string_view attribute) {
  constexpr int kVariant = 21;
  require(c.attrs().has(attribute) && c.attrs().data_type(attribute).number == kVariant, ErrorKind::Unsupported,
          "a sparse tensor can be serialized only as a variant, and not as strings");
}

Results serialize_sparse(Context& c) {
  require_variants(c, "out_type");
  return stack({as_variant(c.input(0)), as_variant(c.input(1)), as_variant(c.input(2))});
}

/// [rows, 3]
Results serialize_sparse_rows(Context& c) {
  require_variants(c, "out_type");
  const SparseTensor x = SparseTensor::at(c, 0);
  check(binary(Greater, size_of(x.shape), 1), "a sparse tensor needs two axes to have rows");
  x.check_bounds();
  x.check_order();
  const Rows rows = Rows::of_ids(x.column(0), x.size(0));
  const auto by_rows = [&](Expr part) { return emit(ops::PackRagged{.by_rows = true}, {rows.splits, part}); };
  const Expr inner = gather(x.indices, slice(range_to(size_of(x.shape)), 1), 1);
  const Expr shapes = broadcast_to(as_variant(slice(x.shape, 1)), slice(x.shape, 0, 1));
  return stack({by_rows(inner), by_rows(x.values), shapes}, 1);
}

/// Stacks the tensors along all axes of the input but its last. Each size becomes the largest that any has.
Results deserialize_sparse(Context& c) {
  require_variants(c, "Tserialized");
  check(binary(Equal, dim_of(c.input(0), -1), 3), "a serialized sparse tensor has three parts");
  check(binary(Greater, size_of(c.input(0)), 0), "there is no sparse tensor to deserialize");
  const Expr outer = slice(shape_of(c.input(0)), 0, -1);
  const auto part = [&](int64_t index) { return gather(reshape(c.input(0), {-1, 3}), outer.integer(index), 1); };
  const Exprs indices = emit_all(ops::UnpackRagged{DType::Int64, 1}, {part(0)});
  const Expr values = reshape(emit_all(ops::UnpackRagged{c.attrs().dtype("dtype"), 1}, {part(1)})[1], {-1});
  const Expr inner = reduce(ops::Reduce::Kind::Max, content_of(part(2), DType::Int64), {0});
  const Expr owners = gather(all_indices(outer), Rows{indices[0]}.ids(size_of(values)));
  return SparseTensor{concat({owners, indices[1]}, 1), values, concat({outer, inner}, 0)}.checked().parts();
}

}  // namespace

void add_variant_ops(Table& table) {
  table.add("OptionalFromValue", optional_from_value);
  table.add("OptionalGetValue", optional_value);
  table.add("OptionalHasValue", [](Context& c) { return binary(NotEqual, c.input(0), no_value(c)); });
  table.add("OptionalNone", no_value);
  table.add("FakeParam", fake_value);
  table.add("SerializeSparse", serialize_sparse);
  table.add("SerializeManySparse", serialize_sparse_rows);
  table.add("DeserializeSparse", deserialize_sparse);
}

}  // namespace thaw::tf

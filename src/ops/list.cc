#include "ops/list.h"

#include <algorithm>

#include "core/spending.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/rules.h"
#include "ops/strided.h"
#include "ops/tensor_list.h"

namespace thaw::ops {
namespace {

const ListType& list_type(const Type& type) {
  require(type.list != nullptr, "expected a list, but got {}", type);
  return *type.list;
}

PartialShape hinted(const Tensor& hint) { return hint.rank() == 0 ? std::nullopt : PartialShape(to_ints(hint)); }

PartialShape hinted(const Operands& in, size_t index) {
  return in[index].has_rank(1) ? Type{.dims = in.elements(index)}.partial_shape() : std::nullopt;
}

Dim length_at(const Operands& in, size_t index) {
  const Dim length = in.elements(index, 1)[0].as_size();
  require(length.is_nonnegative() && (!length.is_number() || length.number() <= INT32_MAX),
          "a list cannot have {} elements", length);
  return length;
}

/// Handling an element takes more memory than a small one has itself.
void require_room_for_elements(int64_t count) { require_room(count * 2 * sizeof(Tensor)); }

PartialShape row_shape(const Type& x) {
  require_rank_at_least(x, 1);
  return x.has_rank() ? PartialShape(part(*x.partial_shape(), 1)) : std::nullopt;
}

PartialShape with_any_first_size(PartialShape shape) {
  require(!shape || !shape->empty(), "scalars cannot be joined or split");
  if (shape) shape->front() = -1;
  return shape;
}

Type after_writing(const Type& type, DType dtype, const PartialShape& element) {
  ListType list = list_type(type);
  require(dtype == list.dtype, "a list of {} cannot hold {}", list.dtype, dtype);
  list.element_shape = list.blank ? refined(list.element_shape, element) : generalized(list.element_shape, element);
  list.blank = false;
  if (list.grows) list.length = Dim::unknown();
  return Type::of(std::move(list));
}

/// The shape of an element that was never written.
Shape zeros_shape(const PartialShape& known, const PartialShape& hint) {
  // What is known may come from the written elements, which the hint need not fit.
  const PartialShape shape = compatible(known, hint) ? refined(known, hint) : hint;
  if (!shape || std::ranges::count(*shape, -1) > 0)
    fail("the list has nothing to give, and its elements' shape {} is not known", describe(shape));
  return *shape;
}

}  // namespace

bool takes_list(const Op& op) {
  return op.as<ListLength>() || op.as<ListResize>() || op.as<ListGet>() || op.as<ListSet>() || op.as<ListScatter>() ||
         op.as<ListConcat>() || op.as<ListZeros>();
}

OutputTypes ListReserve::infer(const Operands& in) const {
  return {Type::of(ListType{dtype, length_at(in, 0), hinted(in, 1), true, grows})};
}

void ListReserve::evaluate(Inputs in, Outputs out) const {
  out[0] = TensorList(dtype, hinted(in[1]), to_int(in[0]), grows).wrapped();
}

OutputTypes ListFromTensor::infer(const Operands& in) const {
  require(!in[0].list, ErrorKind::Unsupported, "lists of lists are not supported");
  const PartialShape rows = row_shape(in[0]);
  return {Type::of(ListType{in[0].dtype, in[0].dim(0), rows, false, grows})};
}

void ListFromTensor::evaluate(Inputs in, Outputs out) const { out[0] = TensorList::of_rows(in[0], grows).wrapped(); }

OutputTypes ListLength::infer(const Operands& in) {
  list_type(in[0]);
  return {{DType::Int32, Dims{}}};
}

void ListLength::evaluate(Inputs in, Outputs out) {
  *out[0].data<int32_t>() = static_cast<int32_t>(TensorList::in(in[0]).length());
}

OutputTypes ListResize::infer(const Operands& in) {
  ListType list = list_type(in[0]);
  list.length = in[1].is_constant() || in[1].elements ? length_at(in, 1) : Dim::unknown();
  return {Type::of(std::move(list))};
}

void ListResize::evaluate(Inputs in, Outputs out) {
  TensorList list = TensorList::in(in[0]);
  list.resize(to_int(in[1]));
  out[0] = std::move(list).wrapped();
}

OutputTypes ListGet::infer(const Operands& in) const {
  const ListType& list = list_type(in[0]);
  PartialShape shape = hinted(in, 2);
  // Without a rank of its own, a list has nothing but the hint to go by.
  if (checks_hint || list.blank || !list.element_shape) {
    shape = refined(list.element_shape, shape);
  } else {
    shape = compatible(list.element_shape, shape) ? list.element_shape : generalized(list.element_shape, shape);
  }
  const Type element = Type::of(list.dtype, shape);
  if (!element.has_rank() || !in[1].has_rank()) return {{list.dtype}};
  return {{list.dtype, joined(*in[1].dims, *element.dims)}};
}

void ListGet::evaluate(Inputs in, Outputs out) {
  const TensorList& list = TensorList::in(in[0]);
  require_room_for_elements(in[1].size());
  std::vector<Tensor> elements;
  for (const int64_t index : to_ints(in[1])) elements.push_back(list.get(index));
  const auto written = std::ranges::find_if(elements, &Tensor::has_value);
  Tensor& result = out[0];
  if (!result.has_value() && in[1].rank() == 0 && written != elements.end()) {
    result = *written;
    return;
  }
  if (!result.has_value()) {
    const Shape shape = written != elements.end() ? written->shape() : zeros_shape(list.element_shape(), hinted(in[2]));
    result = uninitialized(list.dtype(), joined(in[1].shape(), shape));
  }
  if (!std::ranges::all_of(elements, &Tensor::has_value)) fill_with_zeros(result);
  const Shape shape = part(result.shape(), in[1].rank());
  for (int64_t i = 0; i < std::ssize(elements); ++i) {
    if (!elements[i].has_value()) continue;
    require(elements[i].shape() == shape, "the list's elements differ in shape: {} and {}", elements[i].shape(), shape);
    copy_elements(elements[i], 0, result, i * elements[i].size(), elements[i].size());
  }
}

OutputTypes ListSet::infer(const Operands& in) { return {after_writing(in[0], in[2].dtype, in[2].partial_shape())}; }

void ListSet::evaluate(Inputs in, Outputs out) {
  TensorList list = TensorList::in(in[0]);
  list.set(to_int(in[1]), in[2]);
  out[0] = std::move(list).wrapped();
}

OutputTypes ListScatter::infer(const Operands& in) {
  const PartialShape rows = row_shape(in[2]);
  agreed(in[1].dims_of_rank(1)[0], in[2].dim(0), "the number of rows");
  return {after_writing(in[0], in[2].dtype, rows)};
}

void ListScatter::evaluate(Inputs in, Outputs out) {
  TensorList list = TensorList::in(in[0]);
  const TensorList rows = TensorList::of_rows(in[2], false);
  const Ints indices = to_ints(in[1]);
  require_room_for_elements(in[1].size());
  for (int64_t i = 0; i < std::ssize(indices); ++i) list.set(indices[i], rows.get(i));
  out[0] = std::move(list).wrapped();
}

OutputTypes ListConcat::infer(const Operands& in) {
  const ListType& list = list_type(in[0]);
  return {Type::of(list.dtype, with_any_first_size(refined(list.element_shape, hinted(in, 1)))),
          {DType::Int64, Dims{list.length}}};
}

void ListConcat::evaluate(Inputs in, Outputs out) {
  const TensorList& list = TensorList::in(in[0]);
  PartialShape hint = hinted(in[1]);
  require_room_for_elements(list.length());
  const Ints first_sizes = in.size() > 2 ? to_ints(in[2]) : Ints{};
  const auto unwritten = [&](int64_t index) {
    if (first_sizes.empty()) return Tensor(list.dtype(), zeros_shape(list.element_shape(), hint));
    require(index < std::ssize(first_sizes), "element {} was never written, and no size is given for it", index);
    PartialShape shape = refined(with_any_first_size(list.element_shape()), with_any_first_size(hint));
    if (shape) shape->front() = first_sizes[index];
    return Tensor(list.dtype(), zeros_shape(shape, std::nullopt));
  };
  std::vector<Tensor> operands{scalar_tensor(0)};
  Ints sizes;
  for (int64_t i = 0; i < list.length(); ++i) {
    const Tensor element = list.get(i);
    operands.push_back(element.has_value() ? element : unwritten(i));
    sizes.push_back(AroundAxis(operands.back().shape(), 0).size);
  }
  if (sizes.empty()) {
    Shape shape = with_any_first_size(refined(list.element_shape(), hint)).value_or(Shape{-1});
    shape[0] = 0;
    operands.emplace_back(list.dtype(), shape);
  }
  out[0] = Op(Concat{})(operands)[0];
  if (!out[1].has_value()) out[1] = Tensor(DType::Int64, {list.length()});
  convert(vector_tensor(sizes).reshaped(out[1].shape()), out[1]);
}

OutputTypes ListSplit::infer(const Operands& in) const {
  return {Type::of(
      ListType{in[0].dtype, in[1].dims_of_rank(1)[0], with_any_first_size(in[0].partial_shape()), false, grows})};
}

void ListSplit::evaluate(Inputs in, Outputs out) const {
  TensorList list(in[0].dtype(), with_any_first_size(in[0].shape()), in[1].size(), grows);
  if (list.length() > 0) {
    const std::vector<Tensor> pieces = Op(Split{list.length()})({in[0], scalar_tensor(0), in[1]});
    for (int64_t i = 0; i < list.length(); ++i) list.set(i, pieces[i]);
  }
  out[0] = std::move(list).wrapped();
}

OutputTypes ListZeros::infer(const Operands& in) { return {Type::of(list_type(in[0]))}; }

void ListZeros::evaluate(Inputs in, Outputs out) {
  TensorList list = TensorList::in(in[0]);
  require_room_for_elements(list.length());
  count_work(list.length());
  Tensor zeros;
  for (int64_t i = 0; i < list.length(); ++i) {
    const Tensor element = list.get(i);
    if (!element.has_value()) continue;
    if (!zeros.has_value() || zeros.shape() != element.shape()) zeros = Tensor(list.dtype(), element.shape());
    list.set(i, zeros);
  }
  out[0] = std::move(list).wrapped();
}

OutputTypes ListAdd::infer(const Operands& in) {
  const ListType& added = list_type(in[1]);
  require(list_type(in[0]).dtype == added.dtype && added.dtype != DType::String, "{} and {} cannot be added", in[0],
          in[1]);
  return {added.blank ? in[0].without_content() : after_writing(in[0], added.dtype, added.element_shape)};
}

void ListAdd::evaluate(Inputs in, Outputs out) {
  TensorList list = TensorList::in(in[0]);
  const TensorList& added = TensorList::in(in[1]);
  require(list.length() == added.length(), "lists of {} and {} elements cannot be added", list.length(),
          added.length());
  require_room_for_elements(list.length());
  count_work(list.length());
  const auto widened = [](const Tensor& x) { return is_half(x.dtype()) ? converted(x, DType::Float32) : x; };
  for (int64_t i = 0; i < list.length(); ++i) {
    Tensor sum = added.get(i);
    if (!sum.has_value()) continue;
    if (const Tensor own = list.get(i); own.has_value()) {
      require(own.shape() == sum.shape(), "the lists' elements differ in shape: {} and {}", own.shape(), sum.shape());
      sum = converted(Op(Binary{Binary::Kind::Add})({widened(own), widened(sum)})[0], list.dtype());
    }
    list.set(i, sum);
  }
  out[0] = std::move(list).wrapped();
}

}  // namespace thaw::ops

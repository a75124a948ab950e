#include "custom_op.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "core/error.h"

namespace thaw::python {
namespace {

using Held = std::shared_ptr<const nb::object>;

Held hold(nb::handle object) {
  return {new nb::object(nb::borrow(object)), [](const nb::object* held) {
            const nb::gil_scoped_acquire gil;
            delete held;
          }};
}

// Python may keep what it is given, so it gets copies of the engine's memory.
nb::object to_python(const Tensor& tensor) { return tensor.has_value() ? to_array(tensor.clone()) : nb::none(); }
nb::object to_python(const std::string& value) { return nb::bytes(value.data(), value.size()); }
nb::object to_python(DType dtype) { return nb::module_::import_("thaw._arrays").attr("to_dtype")(to_string(dtype)); }
nb::object to_python(const KnownInput& input) {
  return nb::make_tuple(to_python(input.dtype), input.shape, to_python(input.value));
}

template <class T>
nb::object to_python(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return nb::cast(value);
  } else {
    nb::list items;
    for (const auto& item : value) items.append(to_python(item));
    return items;
  }
}

nb::object to_python(const Attributes& attributes) {
  nb::dict values;
  for (const auto& [name, value] : attributes)
    values[name.c_str()] = std::visit([](const auto& held) { return to_python(held); }, value);
  return values;
}

template <class Inputs>
nb::object call(const Held& op, const char* method, const Attributes& attributes, const Inputs& inputs) {
  try {
    return op->attr(method)(to_python(attributes), to_python(inputs));
  } catch (nb::python_error& error) {
    throw Raised{std::move(error)};  // NOLINT(bugprone-std-exception-baseclass)
  }
}

void copy_result(const Tensor& result, Tensor& output) {
  require(result.dtype() == output.dtype() && result.shape() == output.shape(),
          "the kernel returned {}, but the output is {}", result, output);
  if (output.dtype() == DType::String) {
    std::ranges::copy(result.values<std::string>(), output.data<std::string>());
  } else {
    std::ranges::copy(result.bytes(), output.bytes().data());
  }
}

}  // namespace

CustomOp to_custom_op(nb::handle op) {
  const Held held = hold(op);
  CustomOp wrapped{.output_names = nb::cast<std::vector<std::string>>(op.attr("_output_names")())};
  wrapped.shapes = [held](const Attributes& attributes, std::span<const KnownInput> inputs) {
    const nb::gil_scoped_acquire gil;
    return nb::cast<std::vector<Shape>>(call(held, "_find_shapes", attributes, inputs));
  };
  wrapped.kernel = [held](const Attributes& attributes, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
    const nb::gil_scoped_acquire gil;
    const nb::object results = call(held, "_compute", attributes, inputs);
    require(nb::len(results) == outputs.size(), "the kernel returned {} arrays for {} outputs", nb::len(results),
            outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) copy_result(to_tensor(results[i]), outputs[i]);
  };
  if (op.attr("dtypes").is_none()) return wrapped;
  wrapped.dtypes = [held](const Attributes& attributes, std::span<const DType> inputs) {
    const nb::gil_scoped_acquire gil;
    std::vector<DType> dtypes;
    for (const nb::handle name : call(held, "_find_dtypes", attributes, inputs))
      dtypes.push_back(dtype_named(nb::cast<std::string_view>(name)));
    return dtypes;
  };
  return wrapped;
}

}  // namespace thaw::python

#include "frontends/tensorflow/translate/table.h"

#include "frontends/tensorflow/loading/restore.h"
#include "frontends/tensorflow/opencv/dialect.h"
#include "frontends/tensorflow/translate/scope.h"

namespace thaw::tf {

Binding Context::binding(size_t index) const {
  require(index < inputs_.size(), "it needs at least {} inputs, but has {}", index + 1, inputs_.size());
  return inputs_[index];
}

Expr Context::input(size_t index) const {
  const Binding resolved = scope_.resolve(binding(index));
  if (resolved.obstacle) throw explain(*resolved.obstacle);
  return {scope_.builder(), resolved.value};
}

Exprs Context::inputs(size_t first, std::optional<size_t> end) const {
  Exprs values{input(first)};
  for (size_t i = first + 1; i < end.value_or(inputs_.size()); ++i) values.push_back(input(i));
  return values;
}

Expr Context::constant(Tensor tensor) const { return {scope_.builder(), scope_.builder().constant(std::move(tensor))}; }

Ints Context::constant_ints(size_t index) const {
  const Tensor* value = input(index).constant();
  require(value != nullptr, ErrorKind::Unsupported, "input {} must be a constant", index);
  return to_ints(*value);
}

void Table::add(std::string_view ops, const Entry& entry) {
  while (!ops.empty()) {
    const std::string_view op = ops.substr(0, ops.find(' '));
    entries_.emplace(op, entry);
    ops.remove_prefix(std::min(op.size() + 1, ops.size()));
  }
}

void Table::add_same(std::string_view ops, const Op& op, size_t input_count) {
  add(ops, [=](Context& context) { return emit_all(op, context.inputs(0, input_count)); });
}

const Table& builtin_translators() {
  static const Table kTable = [] {
    Table table;
    add_array_ops(table);
    add_call_ops(table);
    add_colour_ops(table);
    add_comparison_ops(table);
    add_convolution_ops(table);
    add_cudnn_ops(table);
    add_detection_ops(table);
    add_diagonal_ops(table);
    add_example_ops(table);
    add_feature_ops(table);
    add_filter_ops(table);
    add_gradient_ops(table);
    add_index_ops(table);
    add_linear_algebra_ops(table);
    add_list_ops(table);
    add_math_ops(table);
    add_normalization_ops(table);
    add_quantization_ops(table);
    add_ragged_ops(table);
    add_random_ops(table);
    add_recurrent_ops(table);
    add_signal_ops(table);
    add_sparse_ops(table);
    add_sparse_tensor_ops(table);
    add_special_ops(table);
    add_string_ops(table);
    add_table_ops(table);
    add_tensor_array_ops(table);
    add_tokenizer_ops(table);
    add_variable_ops(table);
    add_variant_ops(table);
    add_xla_ops(table);
    add_xla_sort_ops(table);
    opencv::add_ops(table);
    return table;
  }();
  return kTable;
}

const Table::Entry* find_translator(const std::string& op, const Translation& translation) {
  static const Table::Entry kCustom{.translator = translate_custom_op, .is_builtin = false};
  static const Table::Entry kCall{.translator = translate_direct_call, .takes_bindings = true, .is_builtin = false};
  static const Table::Entry kRestore{.translator = translate_restore, .takes_bindings = true, .is_builtin = false};
  if (translation.custom_ops().contains(op)) return &kCustom;
  if (translation.source().library.contains(op)) return &kCall;
  if (translation.is_loading() && is_restore(op)) return &kRestore;
  const auto& entries = builtin_translators().entries();
  const auto found = entries.find(op);
  return found != entries.end() ? &found->second : nullptr;
}

}  // namespace thaw::tf

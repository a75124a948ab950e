#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "frontends/tensorflow/cut/body.h"
#include "frontends/tensorflow/translate/binding.h"

namespace thaw::tf {

class Scope;
class Translation;

using ops::concat;
using ops::Expr;
using ops::Exprs;
using ops::stack;

/// What a translator sees of its node. Shapes may be unknown here, even the rank, and an input that will turn out to be
/// constant may not be so yet: write what is right for any, and folding will make it as cheap as it can be.
class Context {
 public:
  Context(Scope& scope, const BodyNode& node, const Bindings& inputs)
      : scope_(scope), node_(node), inputs_(inputs), attrs_(node.attrs->watched(asked_)) {}
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  const std::string& name() const { return node_.name; }
  const std::string& op() const { return node_.op; }
  /// Ask for every attribute that can change the result: see attribute_check.h.
  const Attrs& attrs() const { return attrs_; }
  const Attrs::Names& asked_attributes() const& { return asked_; }
  Attrs::Names asked_attributes() && { return std::move(asked_); }

  size_t input_count() const { return inputs_.size(); }
  Expr input(size_t index) const;
  /// Inputs [first, end), by default all.
  Exprs inputs(size_t first = 0, std::optional<size_t> end = std::nullopt) const;
  Expr constant(Tensor tensor) const;
  /// For an input that becomes an attribute. Refuses one that is not constant.
  Ints constant_ints(size_t index) const;

  // For the translators that take bindings.
  const Bindings& bindings() const { return inputs_; }
  Binding binding(size_t index) const;
  Scope& scope() const { return scope_; }

 private:
  Scope& scope_;
  const BodyNode& node_;
  const Bindings& inputs_;
  Attrs::Names asked_;
  Attrs attrs_;
};

/// Emits the canonical ops for one node and returns its outputs. It throws Error for what it cannot express.
using Translator = std::function<Results(Context&)>;

class Table {
 public:
  struct Entry {
    Translator translator;
    bool takes_bindings = false;
    /// False where the attributes are not thaw's to check.
    bool is_builtin = true;
  };

  /// `ops` holds one op type, or several with spaces between them.
  void add(std::string_view ops, const Translator& translator) { add(ops, Entry{translator}); }
  /// For ops that also take variables, and inputs that cannot be computed.
  void add_with_bindings(std::string_view ops, const Translator& translator) { add(ops, Entry{translator, true}); }
  /// For TensorFlow ops that are one canonical op with the same inputs.
  void add_same(std::string_view ops, const Op& op, size_t input_count);

  const std::map<std::string, Entry, std::less<>>& entries() const { return entries_; }

 private:
  void add(std::string_view ops, const Entry& entry);

  std::map<std::string, Entry, std::less<>> entries_;
};

/// Every op type that thaw knows.
const Table& builtin_translators();

/// A custom op comes first, then a function of the file, then a built-in op. Null if there is none.
const Table::Entry* find_translator(const std::string& op, const Translation& translation);

// One family to a file.
void add_array_ops(Table& table);
void add_call_ops(Table& table);
void add_colour_ops(Table& table);
void add_comparison_ops(Table& table);
void add_convolution_ops(Table& table);
void add_cudnn_ops(Table& table);
void add_detection_ops(Table& table);
void add_diagonal_ops(Table& table);
void add_example_ops(Table& table);
void add_feature_ops(Table& table);
void add_filter_ops(Table& table);
void add_gradient_ops(Table& table);
void add_index_ops(Table& table);
void add_linear_algebra_ops(Table& table);
void add_list_ops(Table& table);
void add_math_ops(Table& table);
void add_normalization_ops(Table& table);
void add_quantization_ops(Table& table);
void add_ragged_ops(Table& table);
void add_random_ops(Table& table);
void add_recurrent_ops(Table& table);
void add_signal_ops(Table& table);
void add_sparse_ops(Table& table);
void add_sparse_tensor_ops(Table& table);
void add_special_ops(Table& table);
void add_string_ops(Table& table);
void add_table_ops(Table& table);
void add_tensor_array_ops(Table& table);
void add_tokenizer_ops(Table& table);
void add_variable_ops(Table& table);
void add_variant_ops(Table& table);
void add_xla_ops(Table& table);
void add_xla_sort_ops(Table& table);

Results translate_custom_op(Context& context);
/// For a node whose op type is a function's name.
Results translate_direct_call(Context& context);

}  // namespace thaw::tf

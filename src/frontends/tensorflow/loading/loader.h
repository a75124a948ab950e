#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "frontends/tensorflow/loading/saved_variables.h"
#include "frontends/tensorflow/translate/scope.h"

namespace thaw::tf {

/// Gives variables and tables what TensorFlow's loader would: it runs the restore op, and then the init op.
///
/// These are translated as any graph is, into a program whose inputs are the checkpoint's tensors. Nothing of it is
/// computed, or read from the disk, until a run needs it.
class Loader {
 public:
  Loader(const Source& source, const frontends::ImportRequest& request);
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;
  ~Loader();

  Tensor loaded_value(const Variable& variable);
  /// Null where the loading does not fill it.
  std::shared_ptr<const ops::LookupTable> table_contents(const Variable& table);

  // For the translators of the loading program.

  /// What a variable holds before that program writes it.
  Tensor saved_value(const Variable& variable) {
    return variable.blank.has_value() ? variable.blank : saved_.read(variable);
  }
  bool is_initialized(const Variable& variable, Scope& scope);
  /// Is called with the values of the `inputs`, if a run turns out to need the table.
  using TableMaker = std::function<ops::LookupTable(const std::vector<Tensor>&)>;
  void fill_table(const Variable& table, Bindings inputs, TableMaker make, Scope& scope);
  /// Whether a Restore op with this path reads the model's checkpoint.
  bool is_own_checkpoint(Binding path, Scope& scope) const;
  Value* restored(const CheckpointEntry& entry, DType dtype);

 private:
  struct Program;

  void load();
  void translate_program(const Body& restore, bool takes_prefix, const Body& init);
  Tensor evaluate(Binding binding);

  const Source& source_;
  SavedVariables saved_;
  Translation translation_;
  std::unique_ptr<Program> program_;
  bool has_started_ = false;
  /// Why the program could not be translated.
  std::optional<Error> failure_;
};

}  // namespace thaw::tf

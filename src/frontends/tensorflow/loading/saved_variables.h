#pragma once

#include <map>
#include <optional>
#include <string>

#include "frontends/tensorflow/formats/checkpoint.h"
#include "frontends/tensorflow/formats/source.h"
#include "frontends/tensorflow/translate/variable.h"

namespace thaw::tf {

/// A model's checkpoint, which is not opened until something is asked of it.
class SavedVariables {
 public:
  explicit SavedVariables(const Source& source) : source_(source) {}

  bool contains(const std::string& key);
  Tensor read(const CheckpointEntry& entry);

  /// Where the value of a variable lies that no restore op loads: the object graph may tell, and in a graph that has
  /// neither, the variable's name does.
  std::optional<CheckpointEntry> entry_of(const Variable& variable);
  /// Refuses a variable that has no entry.
  Tensor read(const Variable& variable);

 private:
  const Checkpoint& checkpoint();
  bool goes_by_name() const;
  std::map<Variable::Id, std::string> keys_of_captured_variables();

  const Source& source_;
  std::optional<Checkpoint> checkpoint_;
  std::optional<std::map<Variable::Id, std::string>> captured_;
};

}  // namespace thaw::tf

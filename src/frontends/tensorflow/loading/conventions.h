#pragma once

#include <optional>
#include <string>
#include <vector>

#include "frontends/tensorflow/cut/cut.h"
#include "frontends/tensorflow/loading/saved_variables.h"

// Which nodes load a model. A meta graph names them; where it does not, and in a plain graph, TensorFlow's conventions
// do.
namespace thaw::tf {

struct Saver {
  /// Empty where there is none.
  std::string restore_op;
  /// The tensor that takes the checkpoint's prefix.
  std::optional<TensorName> prefix;
};

/// The one that the file names. Otherwise one of the graph whose keys the checkpoint has; it refuses to choose among
/// several that rename the variables differently.
Saver find_saver(const Source& source, SavedVariables& saved);

/// The init op. Without one, what tf.saved_model.load runs instead: the initializers of local variables and tables.
std::vector<std::string> init_ops(const Source& source);

/// Where there is no init op: all nodes that fill a table, themselves or through calls.
std::vector<std::string> stray_table_initializers(const Source& source);

}  // namespace thaw::tf

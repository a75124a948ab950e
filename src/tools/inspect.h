#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "frontends/importer.h"
#include "thaw/model.h"
#include "tools/drawing/sketch.h"
#include "tools/flops.h"

namespace thaw::tools {

/// What there is to say of a model, whether or not it can run.
struct Overview : frontends::Description {
  std::vector<TensorInfo> inputs;
  /// Where there is a refusal, only their names are known.
  std::vector<TensorInfo> outputs;
  /// The weights that the outputs need.
  std::int64_t parameters = 0;
  Flops flops;
  /// Counts by op type.
  std::map<std::string, std::int64_t> unsupported;
  Sketch sketch;
  /// Of a Keras file, those that the outputs need.
  frontends::Trace layers;

  /// Why the model cannot run as it was asked for. Empty if it can.
  std::string refusal;
  /// The refusal is a fault in the file or the options, and not just an unsupported op or a choice that is left open.
  bool is_faulty = false;
  /// Why a run that takes some branch would be refused, although others are not.
  std::string branch_refusal;
  /// A command that runs it.
  std::string run_line;
};

/// `op_counts` and `sketch` are the file's own or, if `simplified`, the portable graph's, less constants. Throws only
/// where the file cannot be read, or a name does not exist.
Overview inspect(const std::filesystem::path& path, const LoadOptions& options, bool simplified);

std::string to_text(const Overview& overview);

}  // namespace thaw::tools

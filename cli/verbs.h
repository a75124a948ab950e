#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "thaw/convert.h"
#include "thaw/model.h"
#include "thaw/session.h"
#include "tools/bench.h"

namespace thaw::cli {

/// The command line, parsed. A verb reads the fields that it has options for.
struct Arguments {
  std::filesystem::path model;
  LoadOptions load;
  SessionOptions session;
  ConvertOptions convert;
  tools::BenchOptions bench;

  std::vector<std::filesystem::path> files;                                ///< FILE...
  std::vector<std::pair<std::string, std::filesystem::path>> named_files;  ///< --input NAME=FILE
  std::filesystem::path archive;                                           ///< --inputs ALL.npz
  std::filesystem::path save;

  bool simplified = false;
  bool json = false;
};

// Each verb returns what goes to standard output, and throws Error for a bad model or input.

std::string run(const Arguments& arguments);
std::string inspect(const Arguments& arguments);
std::string bench(const Arguments& arguments);
std::string convert(const Arguments& arguments);
std::string devices(const Arguments& arguments);

}  // namespace thaw::cli

#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "thaw/convert.h"
#include "thaw/model.h"
#include "thaw/session.h"
#include "tools/bench.h"
#include "tools/pictures/convert.h"
#include "tools/tables/examples.h"

namespace thaw::cli {

/// The command line, parsed. A verb reads the fields that it has options for.
struct Arguments {
  std::filesystem::path model;
  LoadOptions load;
  SessionOptions session;
  ConvertOptions convert;
  tools::BenchOptions bench;
  double tuning_seconds = 60;
  std::vector<std::string> keep;
  std::optional<double> max_error;

  std::vector<std::filesystem::path> files;                                ///< FILE...
  std::vector<std::pair<std::string, std::filesystem::path>> named_files;  ///< --input NAME=FILE
  std::filesystem::path archive;                                           ///< --inputs ALL.npz
  std::vector<std::pair<std::string, std::string>> literals;               ///< --value NAME=VALUE
  std::filesystem::path list;
  tools::TableOptions table;
  tools::Preparation preparation;
  double timeout = 0;  ///< In seconds; 0 for none.

  std::filesystem::path save;
  std::filesystem::path labels;
  std::optional<std::int64_t> top;
  std::optional<float> threshold;
  std::filesystem::path draw;

  std::filesystem::path expected;
  std::optional<double> tolerance;
  std::filesystem::path graph;

  bool simplified = false;
  bool json = false;

  bool saves_csv() const { return save.string().ends_with(".csv"); }
};

constexpr int kBadModelOrInput = 1;
constexpr int kBadCommandLine = 2;

// Each verb returns the exit status, or throws Error for a bad model or input.

int run(const Arguments& arguments);
int inspect(const Arguments& arguments);
int bench(const Arguments& arguments);
int tune(const Arguments& arguments);
int calibrate(const Arguments& arguments);
int convert(const Arguments& arguments);
int verify(const Arguments& arguments);
int devices(const Arguments& arguments);
/// Becomes thaw-serve, a program of its own since only it links gRPC, with these words as its arguments.
[[noreturn]] void serve(std::span<char*> words);

}  // namespace thaw::cli

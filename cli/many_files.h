#pragma once

#include "job.h"

namespace thaw::cli {

/// Runs the model on each of the files, of those in the folders, and of those in `--list`, and prints a line of JSON
/// for each. They go to the one input that the job leaves open. Returns the exit status.
int run_many(const Arguments& arguments, const Job& job, const std::vector<std::filesystem::path>& files);

}  // namespace thaw::cli

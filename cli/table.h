#pragma once

#include "job.h"

namespace thaw::cli {

/// Runs the examples of a table batch by batch, and prints or saves a row for each.
void run_table(const Arguments& arguments, const Job& job, const std::filesystem::path& file);

}  // namespace thaw::cli

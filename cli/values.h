#pragma once

// The values of options. Each function throws std::invalid_argument, with what it expected.

#include <string>
#include <utility>
#include <vector>

#include "tools/pictures/convert.h"

namespace thaw::cli {

std::pair<std::string, std::string> split_assignment(const std::string& value);
Shape parse_shape(const std::string& value);
std::int64_t parse_count(const std::string& value);
/// A whole number that may end in K, M or G, which are powers of 1024.
std::int64_t parse_amount(const std::string& value);
/// A decimal or a fraction.
float parse_number(const std::string& value);
std::vector<float> parse_numbers(const std::string& value);
tools::Preparation::Size parse_size(const std::string& value);

}  // namespace thaw::cli

#pragma once

#include <filesystem>

#include "service/service.h"

namespace thaw::serve {

/// Prints curl lines that call the one model of the service. A long body goes into a file, which lasts as long as this.
class Usage {
 public:
  explicit Usage(const Service& service);
  Usage(const Usage&) = delete;
  Usage& operator=(const Usage&) = delete;
  ~Usage();

 private:
  /// What follows curl's -d.
  std::string data_argument(std::string body);

  std::filesystem::path file_;
};

}  // namespace thaw::serve

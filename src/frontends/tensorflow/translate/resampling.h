#pragma once

#include "frontends/tensorflow/formats/attrs.h"
#include "ops/resample.h"

namespace thaw::tf {

/// For ScaleAndTranslate and its gradient.
inline ops::ScaleAndTranslate scaling_of(const Attrs& attrs) {
  const auto filter = attrs.choice<ops::ScaleAndTranslate::Filter>(
      "kernel_type", {"lanczos1", "lanczos3", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic"},
      "lanczos3");
  return {filter, attrs.flag("antialias", true)};
}

}  // namespace thaw::tf

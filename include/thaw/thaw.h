#pragma once

#include "thaw/convert.h"
#include "thaw/custom_op.h"
#include "thaw/error.h"
#include "thaw/limits.h"
#include "thaw/model.h"
#include "thaw/module.h"
#include "thaw/session.h"
#include "thaw/tensor.h"

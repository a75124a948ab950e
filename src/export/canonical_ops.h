// The ops that emitters read the attributes of.

#pragma once

#include "export/lowered_ops.h"
#include "ops/blocks.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/normalize.h"
#include "ops/random.h"
#include "ops/reduce.h"
#include "ops/rules.h"

// The ops that formats write.

#pragma once

#include "export/layer_ops.h"
#include "export/lowered_ops.h"
#include "ops/blocks.h"
#include "ops/control.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/int8.h"
#include "ops/lookup.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/normalize.h"
#include "ops/random.h"
#include "ops/reduce.h"
#include "ops/rules.h"
#include "ops/shape.h"
#include "ops/suppression.h"
